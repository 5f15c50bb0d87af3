// The rows of one device, in the order in which they are asked. It is filled as the device's code is loaded.
#pragma once

#include <deque>
#include <map>

#include "device/candidate.h"

namespace jumar {

class CandidateTable {
 public:
  void add(const Candidate& row);
  std::span<const Candidate* const> rows() const { return all_; }
  std::span<const Candidate* const> rows_for(std::string_view op) const;

 private:
  std::deque<Candidate> rows_;
  std::vector<const Candidate*> all_;
  std::map<std::string_view, std::vector<const Candidate*>> by_operator_;
};

}  // namespace jumar
