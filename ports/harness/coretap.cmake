# For ctest. Include this file, and write coretap_add_test(NAME COMMAND...) in place of add_test.
# With -DCORETAP_ADDRESS=ADDRESS each test runs under a mark of its name; without, it just runs.

set(CORETAP_ADDRESS "" CACHE STRING "The address of the coretap agent that marks tests")
set(CORETAP coretap CACHE STRING "The coretap program")

function(coretap_add_test name program)
  if(NOT CORETAP_ADDRESS)
    add_test(NAME "${name}" COMMAND "${program}" ${ARGN})
    return()
  endif()
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  add_test(NAME "${name}"
    COMMAND "${CORETAP}" mark "${CORETAP_ADDRESS}" "${name}" -- "${program}" ${ARGN})
  # A mark covers the whole agent, so under ctest -j these still run one at a time.
  set_tests_properties("${name}" PROPERTIES RUN_SERIAL TRUE)
endfunction()
