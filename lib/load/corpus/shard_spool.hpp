#pragma once

#include <fstream>
#include <map>

#include "base/ragged.hpp"

namespace mechgraph {

/// Shards of tokens in a nameless file of TMPDIR, for reading a packed corpus out of order.
class ShardSpool {
 public:
  ShardSpool();

  void add(Index shard, const Ragged<TokenId>& documents);
  Ragged<TokenId> read(Index shard);

 private:
  struct Place {
    Index byte;
    Index documents;
  };

  std::fstream file_;
  std::map<Index, Place> places_;
};

}  // namespace mechgraph
