// A user of the library: prints the lines of a file that are most like a query.
#include <fuzzy/index.h>

#include <cstdio>
#include <fstream>
#include <stdexcept>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fprintf(stderr, "usage: search MODEL.om LINES.txt QUERY\n");
    return 2;
  }
  fuzzy::Index index(argv[1]);
  std::ifstream lines(argv[2]);
  if (!lines) throw std::runtime_error(std::string("cannot read ") + argv[2]);
  for (std::string line; std::getline(lines, line);) index.add(line.substr(0, line.find('\r')));
  for (const fuzzy::Match& match : index.search(argv[3], 3)) {
    std::printf("%.4f  %s\n", match.similarity, match.text.c_str());
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "search: %s\n", error.what());
  return 1;
}
