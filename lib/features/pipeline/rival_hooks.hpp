#pragma once

#include "engine/dictionary/dictionary.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

/// A hook, and the share of its variance that a dictionary explains.
struct HookFit {
  Hook hook;
  double explained_variance;
};

/// Whether it is an autoencoder of what one attention or one MLP writes.
bool reads_a_sublayer(const InputRecipe& recipe);

/// Feeds such a dictionary from the hooks that are most easily confused with its own: the same in the blocks before and
/// after, and the other sublayer of its block. Returns the one that it explains best on the text. It loads the model.
HookFit best_rival_hook(const PretrainedDictionary& dictionary, const Dictionary& loaded, const Ragged<TokenId>& text,
                        const Device& device);

}  // namespace mechgraph
