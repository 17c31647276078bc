#pragma once

#include <string>

#include "corpus/corpus.hpp"
#include "features/activations/manifest.hpp"
#include "features/codes/codes.hpp"
#include "storage/output.hpp"

namespace mechgraph {

enum class CollectionState {
  unfinished,  ///< also when there is nothing yet
  finished,
  foreign,  ///< of another model, dictionary, corpus or precision
};

/// `folder` is a name within the files.
CollectionState inspect_collection(const OwnFiles& files, const Path& folder, const std::string& fingerprint);

/// The manifest, and then the parts and the vocabulary.
void retire_collection(OwnFiles& files, const Path& folder);

struct CollectionPlan {
  /// Within the output.
  Path folder;
  std::string fingerprint;
  Index d_sae = 0;
  /// Both go into the manifest.
  Json inputs = Json::object();
  Json health;
  /// What each rank encodes between two parts, and so the most that an interruption loses.
  Index round_tokens = 65'536;
  /// Encode a round on another thread while the one before it is written. For a GPU.
  bool overlap = false;
};

/// Collective. Encodes the corpus into parts, continuing after those that an earlier attempt finished on any number
/// of ranks. The output is open, and what was foreign in the folder is retired. Asked to stop, it ends and writes the
/// round first.
void collect(Output& out, const CollectionPlan& plan, const Corpus& corpus, const Tokenizer& tokenizer,
             const EncodeFunction& encode);

}  // namespace mechgraph
