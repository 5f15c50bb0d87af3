// Writes kernels/map.cuh's BODY: for each element of a target, some statements and then its value.
#pragma once

#include <string>

#include "cuda/launch.h"

namespace jumar::cuda {

class Map {
 public:
  Map(Variation sizes, View target);

  Launch& launch() { return launch_; }

  // These give expressions for the element in hand.
  std::string read(const View& source);  // which has the target's sizes
  std::string position(int64_t axis);
  // The value at an expression for each of the source's axes.
  std::string read_at(const View& source, const std::vector<std::string>& positions);

  void add_statement(const std::string& statement) { statements_ += statement + " "; }
  void finish(const std::string& value, const Operands& operands) &&;

 private:
  View target_;
  int64_t lanes_;
  Launch launch_;
  std::string loads_;
  int loaded_ = 0;
  std::string statements_;
};

}  // namespace jumar::cuda
