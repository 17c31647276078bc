#pragma once

#include <string>

#include "features/activations/manifest.hpp"
#include "features/codes/codes.hpp"
#include "text/corpus.hpp"

namespace mechgraph {

enum class CollectionState {
  unfinished,  ///< also when there is nothing yet
  finished,
  foreign,  ///< of another model, dictionary, corpus or precision
};

CollectionState inspect_collection(const Path& folder, const std::string& fingerprint);

/// Removes the manifest, then the parts and the vocabulary.
void remove_collection(const Path& folder);

struct CollectionPlan {
  Path folder;
  std::string fingerprint;
  Index d_sae = 0;
  /// Goes into the manifest.
  Json inputs = Json::object();
  /// What each rank encodes between two parts, and so the most that an interruption loses.
  Index round_tokens = 65'536;
  /// Encode a round on another thread while the one before it is written. For a GPU.
  bool overlap = false;
};

/// Collective. Encodes the corpus into parts, continuing after those that an earlier attempt finished on any number
/// of ranks. The folder holds nothing foreign, and the caller has its lock. Asked to stop, it ends and writes the round
/// first.
void collect(const Communicator& comm, const CollectionPlan& plan, const Corpus& corpus, const Tokenizer& tokenizer,
             const EncodeFunction& encode);

}  // namespace mechgraph
