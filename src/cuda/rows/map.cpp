#include "cuda/rows/map.h"

#include "base/arithmetic.h"

namespace jumar::cuda {

Map::Map(Variation sizes, View target)
    : target_(std::move(target)), lanes_(target_.has_vectors(4) ? 4 : 1), launch_("map", sizes) {}

std::string Map::read(const View& source) {
  if (lanes_ == 1 || !source.has_vectors(lanes_)) return launch_.element(source, "index + lane");
  loads_ += fmt::format("const auto loaded{} = lanes_at<LANES>({}); ", loaded_, launch_.element(source, "index"));
  return fmt::format("loaded{}.at[lane]", loaded_++);
}

std::string Map::position(int64_t axis) {
  Shape strides(target_.sizes.size());
  strides[axis] = 1;
  return launch_.offset(target_.sizes, strides, "index + lane");
}

std::string Map::read_at(const View& source, const std::vector<std::string>& positions) {
  std::string offset = "0";
  for (size_t axis = 0; axis < positions.size(); ++axis) {
    offset += fmt::format(" + ({}) * {}", positions[axis], launch_.size(source.strides[axis]));
  }
  return fmt::format("{}[{}]", launch_.pointer(source.data, source.element), offset);
}

void Map::finish(const std::string& value, const Operands& operands) && {
  const int64_t count = element_count(target_.sizes);
  launch_.define("LANES", lanes_);
  launch_.define("COUNT", launch_.size(count));
  launch_.define(
      "BODY", fmt::format("{}Lanes<{}, LANES> results; UNROLLED for (int lane = 0; lane < LANES; ++lane) {{ "
                          "{}results.at[lane] = {}; }} lanes_at<LANES>({}) = results;",
                          loads_, type_name(target_.element), statements_, value, launch_.element(target_, "index")));
  launch_.blocks = divide_up(count, lanes_ * launch_.threads);
  LaunchStream::of(operands).add(std::move(launch_));
}

}  // namespace jumar::cuda
