// Parts of a tensor that kernels read and write where they lie.
#include "engine/support.h"

namespace jumar {
namespace {

ValueId range_of(Net& net, ValueId x, int64_t axis, int64_t start, int64_t end) {
  return net.add("Slice", {x, net.list({start}), net.list({end}), net.list({axis})});
}

TEST(Views, RangesOfMiddleAxesAreNotCopied) {
  Net net;
  const ValueId x = net.input({2, 3, 9, 5});
  const std::vector<ValueId> halves = net.add_many("Split", {x, net.list({4, 5})}, 2, {{"axis", 2}});
  const ValueId inner = net.add("Concat", {net.add("Neg", {halves[1]}), net.add("Abs", {halves[0]})}, {{"axis", 2}});
  net.output(net.add("Concat", {net.add("Exp", {range_of(net, x, 1, 1, 3)}), inner}, {{"axis", 1}}));
  EXPECT_EQ(steps_of(net), "Neg Abs Exp");
  expect_matches_reference(net);
}

TEST(Views, ARangeOfARangeKeepsItsStrides) {
  Net net;
  const ValueId part = range_of(net, net.input({3, 7, 6}), 1, 2, 6);
  const std::vector<ValueId> columns = net.add_many("Split", {part, net.list({2, 4})}, 2, {{"axis", 2}});
  net.output(net.add("Neg", {columns[0]}));
  net.output(net.add("Softmax", {columns[1]}));
  net.output(net.transpose(part, {2, 0, 1}));
  expect_matches_reference(net);
}

}  // namespace
}  // namespace jumar
