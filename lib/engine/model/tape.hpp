#pragma once

#include "engine/model/block.hpp"

namespace mechgraph {

/// What a forward pass keeps for backward passes. Any number of them can read one tape.
struct Tape {
  Index tokens = 0;
  /// Where the pass began and ended.
  Hook first, last;
  /// By layer. Those that did not run are empty.
  std::vector<Block::Record> blocks;

  /// Frees all that a later pass does not need for the tokens that are `PassStart::unchanged`.
  void keep_for_unchanged_tokens() {
    for (Block::Record& block : blocks) {
      if (block.mixer) block.mixer->keep_for_skipped_tokens();
      block = {.mixer = block.mixer};
    }
  }
};

}  // namespace mechgraph
