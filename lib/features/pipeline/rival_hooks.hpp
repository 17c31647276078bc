#pragma once

#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/pass_plan.hpp"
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
/// after, and the other sublayer of its block. Returns the one that it explains best on the text. It reads the
/// model in turn, since the pass of `plan` may hold one already, and only then asks for the dictionary.
HookFit best_rival_hook(const PretrainedDictionary& dictionary,
                        const std::function<std::shared_ptr<const Dictionary>()>& load, const Ragged<TokenId>& text,
                        const PassPlan& plan);

}  // namespace mechgraph
