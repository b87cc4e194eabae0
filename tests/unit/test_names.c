/* Demangling alone, and the bound on its cost. */
#include "tests/support/expect.h"

#include <stdio.h>
#include <string.h>

#undef fail /* cmocka's; the product has its own */
#include "decode/image/demangle.h"
#include "decode/image/mangled_name.h"
#include "decode/model/row.h"

static char name[NAME_MAX_BYTES];

static const char *demangled(const char *mangled)
{
	snprintf(name, sizeof(name), "%s", mangled);
	demangle(name, sizeof(name));
	return name;
}

/* f(P<P<...>, ...>), in which each level has the one below twice. `outer` goes round the type. */
static const char *doubling(unsigned levels, const char *outer)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	static char text[NAME_MAX_BYTES];
	char *at = text + sprintf(text, "_Z1f%s1PI", outer);

	for (unsigned i = 1; i < levels; i++)
		at += sprintf(at, "S_I");
	at += sprintf(at, "iiE");
	for (unsigned i = 0; i + 1 < levels; i++)
		at += i < 36 ? sprintf(at, "S%c_E", digits[i])
			     : sprintf(at, "S1%c_E", digits[i - 36]);
	return text;
}

static void cxx_and_rust_names_are_demangled_and_others_left(void **state)
{
	(void)state;
	assert_string_equal(demangled("_ZNSt6vectorIiSaIiEE9push_backERKi"),
			    "std::vector<int, std::allocator<int> >::push_back(int const&)");
	assert_string_equal(demangled("_ZN4ring12Buf$LT$T$GT$4push17h0123456789abcdefE"),
			    "ring::Buf<T>::push");
	assert_string_equal(demangled("_RNvNtCs1234_4ring3buf4push"), "ring::buf::push");
	assert_string_equal(demangled("_Reset"), "_Reset");
}

/* In full, 70 levels are over 10^21 bytes. */
static void a_name_that_doubles_at_each_level_is_cut_or_left(void **state)
{
	(void)state;
	assert_string_equal(demangled(doubling(2, "")), "f(P<P<int, int>, P<int, int> >)");
	assert_int_equal(strlen(demangled(doubling(70, ""))), NAME_MAX_BYTES - 1);
	assert_memory_equal(name, "f(P<P<P<", 8);
	assert_memory_equal(demangled(doubling(70, "Dp")), "_Z1fDp", 6);
}

static void the_cost_grows_with_the_text_that_a_name_stands_for(void **state)
{
	(void)state;
	for (unsigned levels = 1; levels < 7; levels++)
		assert_true(2 * mangled_cost(doubling(levels, "")) >
			    (double)strlen(demangled(doubling(levels, ""))));
	assert_true(mangled_cost(doubling(26, "")) > 1 << 26);
	assert_true(mangled_cost("_Z1fiMS_S_MS0_S0_MS1_S1_MS2_S2_MS3_S3_MS4_S4_") > 1 << 6);
	assert_true(
		mangled_cost(
			"_ZNSt6vectorIiSaIiEE6insertEN9__gnu_cxx17__normal_iteratorIPiS1_EERS0_") <
		1000);
}

static void a_rust_hash_is_found_in_both_spellings(void **state)
{
	char mangled[] = "_ZN1a1b17h0123456789abcdefE.llvm.1", plain[] = "a::b::h0123456789abcdef",
	     other[] = "a::h0123456789abcdefg";

	(void)state;
	assert_ptr_equal(mangled_rust_hash(mangled), mangled + 7);
	assert_ptr_equal(mangled_rust_hash(plain), plain + 4);
	assert_null(mangled_rust_hash(other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cxx_and_rust_names_are_demangled_and_others_left),
		cmocka_unit_test(a_name_that_doubles_at_each_level_is_cut_or_left),
		cmocka_unit_test(the_cost_grows_with_the_text_that_a_name_stands_for),
		cmocka_unit_test(a_rust_hash_is_found_in_both_spellings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
