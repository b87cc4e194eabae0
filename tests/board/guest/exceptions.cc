// exceptions [COUNT]: parses numbers, of which every third is rejected from deep in a recursion.
#include <cstdlib>
#include <stdexcept>
#include <string>

__attribute__((noipa)) static int parse(const std::string &text, int depth)
{
	std::string copy = text + " "; // gives each frame something to clean up

	if (depth)
		return parse(copy, depth - 1) + 1;
	if (std::stoi(copy) % 3 == 0)
		throw std::invalid_argument(copy);
	return 0;
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? std::atoi(argv[1]) : 30, rejected = 0;

	for (int i = 0; i < count; i++) {
		try {
			parse(std::to_string(i), i % 8);
		} catch (const std::invalid_argument &) {
			rejected++;
		}
	}
	return rejected != (count + 2) / 3;
}
