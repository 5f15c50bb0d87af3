// The arguments of the sequence operators, for the pass that does their work ahead of the run.
#pragma once

#include "ops/operator.h"

namespace jumar {

// The item that a SequenceAt, SequenceErase or SequenceInsert means in a sequence of `length`. Fails if out of range.
int64_t sequence_position(const Call& call, int64_t length);

struct SequenceSplit {
  int64_t axis = 0;
  Shape sizes;
  bool drops_axis = false;
};
SequenceSplit sequence_split(const Call& call);  // of a SplitToSequence

}  // namespace jumar
