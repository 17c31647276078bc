#include "engine/dictionary/pass_plan.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/pass_needs.hpp"

namespace mechgraph {
namespace {

/// A turn should compute about 8 batches, to outweigh the reading of its weights. Larger groups gain little.
constexpr Index wanted_batches_in_a_turn = 8;
constexpr Index most_batches_in_a_turn = 32;

/// None if it does not fit. Several members of a reading pass must leave the batches as large as without a limit, so
/// that each gets the results that it would alone.
std::optional<PassPlan> plan_in_memory(const Architecture& model, const std::vector<PassMember>& members,
                                       const Device& device, PassKind kind) {
  const PassNeeds needs(model, members, device, kind);
  const Index context_size = members.front().recipe.context_size;
  const Index weights = needs.in_memory().bytes();
  const Index held = weights + needs.round_bytes();
  const Index passing = needs.passing().bytes();
  const auto less = [&](Index bytes) { return device.with({device.budget.bytes - bytes, device.budget.origin}); };
  const Index left = less(held).budget.bytes;
  if (left < std::max(passing, 4 * context_size * batch_bytes_per_token(model, context_size, device))) return {};
  if (kind == PassKind::reading && members.size() > 1 &&
      tokens_per_batch(model, context_size, less(held)) < device.traits().batch_tokens)
    return {};
  // The batches do not follow the codes, so that the size of a round cannot change a result.
  const Index batch = tokens_per_batch(model, context_size, less(weights));
  const Index peak = held + std::clamp(needs.batch_bytes(batch), passing, left);
  return PassPlan{less(weights), std::nullopt, peak, peak - weights - passing};
}

PassPlan plan_in_turn(const Architecture& model, const std::vector<PassMember>& members, const Device& device,
                      PassKind kind) {
  const PassNeeds needs(model, members, device, kind);
  const Index context_size = members.front().recipe.context_size;
  const Index per_token = needs.waiting_bytes_per_token();
  const auto room_for_tokens = [&](Index batch, bool reads_ahead) {
    return (device.budget.bytes - needs.fullest_turn(batch, reads_ahead).bytes()) / per_token;
  };
  // Smaller batches leave more room for the streams, unless the fullest turn is one without a batch.
  const auto should_be_halved = [&](Index batch) {
    const Index room = room_for_tokens(batch, false);
    return room < batch + context_size || (room * needs.streams() < wanted_batches_in_a_turn * batch &&
                                           room_for_tokens(ceil_div(batch, 2), false) > room);
  };
  Index batch = device.traits().batch_tokens;
  while (batch > context_size && should_be_halved(batch)) batch = ceil_div(batch, 2);
  const Index least = batch + context_size;
  needs.fullest_turn(batch, false)
      .taken_from(device.budget)
      .less(least * per_token, fmt::format("the streams of a batch with rows of {} tokens", context_size));

  // On a CPU, reading would take its cores from the computation.
  const Index most = std::max(least, most_batches_in_a_turn * device.traits().batch_tokens / needs.streams());
  const bool reads_ahead =
      device.traits().is_accelerator &&
      room_for_tokens(batch, true) >= std::max(least, std::min(room_for_tokens(batch, false), most) / 2);
  const Index tokens = std::min(room_for_tokens(batch, reads_ahead), most);
  // The least budget for which `tokens_per_batch` gives that batch.
  const Budget of_batches{2 * batch * batch_bytes_per_token(model, context_size, device), device.budget.origin};
  return {device.with(of_batches), Turns{tokens, reads_ahead},
          needs.fullest_turn(batch, reads_ahead).bytes() + tokens * per_token};
}

/// The shallowest first. A pass takes members for as long as they `can_share` it.
Ragged<Index> deal_members(const std::vector<PassMember>& members,
                           const std::function<bool(const std::vector<PassMember>&)>& can_share) {
  std::vector<Index> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index place) { return members[place].recipe.blocks_needed(); });
  Ragged<Index> passes;
  std::vector<PassMember> together;
  for (const Index place : order) {
    together.push_back(members[place]);
    if (together.size() > 1 && !can_share(together)) {
      passes.end_row();
      together = {members[place]};
    }
    passes.values.push_back(place);
  }
  passes.end_row();
  return passes;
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
          std::max<Index>(unpacked - decoder, 0), config.d_sae};
}

PassPlan plan_pass(const Architecture& model, const std::vector<PassMember>& members, const Device& device,
                   PassKind kind) {
  const std::optional<PassPlan> held = plan_in_memory(model, members, device, kind);
  return held ? *held : plan_in_turn(model, members, device, kind);
}

Ragged<Index> plan_passes(const Architecture& model, const std::vector<PassMember>& members, const Device& device,
                          PassKind kind) {
  const auto batch_of = [&](const PassPlan& plan) {
    return tokens_per_batch(model, members.front().recipe.context_size, plan.device);
  };
  bool each_fits_in_memory = true;
  Index least_batch = device.traits().batch_tokens;
  for (const PassMember& member : members) {
    const PassPlan alone = plan_pass(model, {member}, device, kind);
    each_fits_in_memory = each_fits_in_memory && !alone.turns;
    least_batch = std::min(least_batch, batch_of(alone));
  }
  // Batches of a quarter of the size cost less time than another pass.
  if (!each_fits_in_memory) least_batch = std::min(least_batch, device.traits().batch_tokens / 4);
  Ragged<Index> either_way = deal_members(members, [&](const std::vector<PassMember>& together) {
    try {
      const PassPlan plan = plan_pass(model, together, device, kind);
      return !plan.turns || batch_of(plan) >= least_batch;
    } catch (const InputError&) {
      return false;
    }
  });
  if (!each_fits_in_memory) return either_way;
  const Ragged<Index> in_memory = deal_members(members, [&](const std::vector<PassMember>& together) {
    return plan_in_memory(model, together, device, kind).has_value();
  });
  return either_way.rows() < in_memory.rows() ? either_way : in_memory;
}

Index tokens_per_batch(const Architecture& model, Index context_size, const Device& device) {
  // The other half is for the encoders' tiles.
  return device.budget.share(2).rows(batch_bytes_per_token(model, context_size, device), device.traits().batch_tokens);
}

void note_turns(std::string_view job, const Architecture& model, Index context_size, const PassPlan& plan) {
  if (!plan.turns) return;
  note(fmt::format("{}: the blocks come in turn, to fit {}. Each is read once for up to {} tokens, in batches of {}",
                   job, plan.device.budget.origin, with_commas(plan.turns->tokens),
                   with_commas(tokens_per_batch(model, context_size, plan.device))));
}

}  // namespace mechgraph
