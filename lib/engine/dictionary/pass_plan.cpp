#include "engine/dictionary/pass_plan.hpp"

#include <numeric>

#include "base/error.hpp"
#include "engine/dictionary/dictionary.hpp"
#include "engine/model/transformer.hpp"

namespace mechgraph {
namespace {

/// The model's, and the copies of the inputs that a dictionary works on.
Index batch_bytes_per_token(const Architecture& model, Index context_size, const Device& device) {
  return Transformer::bytes_per_token(model, context_size, device) + 6 * model.d_model * Index{sizeof(float)};
}

bool fit_with_whole_batches(const Architecture& model, const std::vector<PassMember>& members,
                            const Device& device) try {
  return tokens_per_batch(model, members.front().recipe.context_size, left_for_batches(model, members, device)) ==
         device.traits().batch_tokens;
} catch (const InputError&) {
  return false;
}

}  // namespace

PassMember PassMember::encoding(const InputRecipe& recipe, std::string name, const DictionaryConfig& config,
                                const Device& device) {
  const Index decoder = config.is_cross_layer ? 0 : config.output_width() * config.d_sae * Index{sizeof(float)};
  const Index skip = config.is_cross_layer ? 0 : config.d_out.value_or(0) * config.d_in * Index{sizeof(float)};
  // The host holds the file's encoder while it packs it, where the decoder will be.
  const Index unpacked = device.traits().is_accelerator ? 0 : config.d_in * config.d_sae * Index{sizeof(float)};
  return {recipe, std::move(name),
          device.ops()->encoder_bytes(config.d_in, config.d_sae, sparsity_of(config)) + decoder + skip,
          std::max<Index>(unpacked - decoder, 0)};
}

Device left_for_batches(const Architecture& model, const std::vector<PassMember>& members, const Device& device) {
  const Index blocks = blocks_needed(column(members, &PassMember::recipe));
  Budget left = device.budget.less(Transformer::weight_bytes(model, blocks, device),
                                   fmt::format("the model's embedding and {} of its blocks", blocks));
  for (const PassMember& member : members) left = left.less(member.held_bytes, member.name);
  for (const PassMember& member : members) left.less(member.passing_bytes, "the work on " + member.name);
  const Index context_size = members.front().recipe.context_size;
  left.less(4 * context_size * batch_bytes_per_token(model, context_size, device),
            fmt::format("a batch with rows of {} tokens", context_size));
  return device.with(left);
}

Index tokens_per_batch(const Architecture& model, Index context_size, const Device& device) {
  // The other half is for the encoders' tiles.
  return device.budget.share(2).rows(batch_bytes_per_token(model, context_size, device), device.traits().batch_tokens);
}

Ragged<Index> plan_passes(const Architecture& model, const std::vector<PassMember>& members, const Device& device) {
  std::vector<Index> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index place) { return members[place].recipe.blocks_needed(); });
  Ragged<Index> passes;
  std::vector<PassMember> together;
  for (const Index place : order) {
    left_for_batches(model, {members[place]}, device);
    together.push_back(members[place]);
    if (together.size() > 1 && !fit_with_whole_batches(model, together, device)) {
      passes.end_row();
      together = {members[place]};
    }
    passes.values.push_back(place);
  }
  passes.end_row();
  return passes;
}

}  // namespace mechgraph
