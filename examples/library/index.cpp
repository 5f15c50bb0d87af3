#include "fuzzy/index.h"

#include <algorithm>
#include <jumar/jumar.hpp>
#include <numeric>

namespace fuzzy {
namespace {

std::vector<float> embed(const jumar::Model& model, const std::string& text) {
  const std::string padded = "  " + text + " ";
  std::vector<int64_t> hashes(padded.size() - 2);
  for (size_t start = 0; start < hashes.size(); ++start) {
    for (const unsigned char letter : padded.substr(start, 3)) hashes[start] = hashes[start] * 257 + letter;
  }
  // The input's one variable dimension follows from the count.
  return model.run({hashes})[0].values<float>();
}

}  // namespace

struct Index::State {
  jumar::Model model;
  std::vector<std::pair<std::string, std::vector<float>>> entries;
};

Index::Index(const std::string& model_path) : state_(new State{jumar::Model(model_path), {}}) {}

Index::~Index() = default;

void Index::add(const std::string& text) { state_->entries.emplace_back(text, embed(state_->model, text)); }

std::vector<Match> Index::search(const std::string& query, size_t count) const {
  const std::vector<float> wanted = embed(state_->model, query);
  std::vector<Match> matches;
  matches.reserve(state_->entries.size());
  for (const auto& entry : state_->entries) {
    matches.push_back({entry.first, std::inner_product(wanted.begin(), wanted.end(), entry.second.begin(), 0.0F)});
  }
  std::stable_sort(matches.begin(), matches.end(),
                   [](const Match& a, const Match& b) { return a.similarity > b.similarity; });
  matches.resize(std::min(count, matches.size()));
  return matches;
}

}  // namespace fuzzy
