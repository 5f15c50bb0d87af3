// Finds the texts that are most like a query, even with spelling mistakes. Nothing of Jumar's shows in this interface.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace fuzzy {

struct Match {
  std::string text;
  float similarity;  // 1 for the query itself
};

// Failures are std::runtime_error. Many threads may search at once, while none adds.
class __attribute__((visibility("default"))) Index {
 public:
  // A .om file that maps the hashes of a text's trigrams, int64[-1], to a vector of length 1.
  explicit Index(const std::string& model_path);
  ~Index();

  void add(const std::string& text);
  // The best first.
  std::vector<Match> search(const std::string& query, size_t count) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fuzzy
