#include "features/pipeline/rival_hooks.hpp"

#include <array>
#include <numeric>

#include "engine/dictionary/input_reader.hpp"

namespace mechgraph {
namespace {

/// With the block after the dictionary's, unless that has not been fetched and cannot be.
std::optional<PretrainedModel> with_next_block(const PretrainedDictionary& dictionary) try {
  const Index blocks = dictionary.recipe.blocks_needed() + 1;
  if (blocks > dictionary.model.architecture.layers()) return std::nullopt;
  HubSettings hub = HubSettings::from_environment();
  hub.hashes = false;
  return locate_model(dictionary.model.resolved, hub, blocks);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

bool reads_a_sublayer(const InputRecipe& recipe) {
  using enum Hook::Point;
  return !recipe.output &&
         std::ranges::count(std::array{z, attn_unnormed, attn_out, mlp_unnormed, mlp_out}, recipe.hook.point) > 0;
}

HookFit best_rival_hook(const PretrainedDictionary& dictionary, const Dictionary& loaded, const Ragged<TokenId>& text,
                        const Device& device) {
  using enum Hook::Point;
  const Hook own = dictionary.recipe.hook;
  const std::optional<PretrainedModel> deeper = with_next_block(dictionary);
  std::vector<Hook> rivals{{own.layer, z}, {own.layer, attn_out}, {own.layer, mlp_out}};
  if (own.layer > 0) rivals.push_back({own.layer - 1, own.point});
  if (deeper) rivals.push_back({own.layer + 1, own.point});
  std::vector<InputRecipe> recipes;
  for (const Hook rival : rivals) {
    if (rival != own && rival.width(dictionary.model.architecture) == dictionary.config.d_in)
      recipes.emplace_back(dictionary.recipe).hook = rival;
  }
  HookFit best{own, -std::numeric_limits<double>::infinity()};
  if (recipes.empty()) return best;
  std::vector<Index> all(recipes.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Reconstruction> fits(recipes.size());
  InputReader(*deeper.value_or(dictionary.model).checkpoint(), recipes, device)
      .read(text, all,
            [&](Index rival, const Tensor& inputs, const Tensor& /*targets*/, std::span<const Index> /*places*/) {
              fits[rival].add(loaded.encode(inputs).reconstruction);
            });
  for (const Index rival : all) {
    if (fits[rival].explained_variance() > best.explained_variance)
      best = {recipes[rival].hook, fits[rival].explained_variance()};
  }
  return best;
}

}  // namespace mechgraph
