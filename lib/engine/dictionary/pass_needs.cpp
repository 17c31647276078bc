#include "engine/dictionary/pass_needs.hpp"

#include <fmt/format.h>

#include "engine/layers/head.hpp"
#include "engine/model/forward_pass.hpp"
#include "engine/model/transformer.hpp"

namespace mechgraph {
namespace {

constexpr Index float_bytes = sizeof(float);

/// What `member`, which is one of `members`, adds to those before it.
Index bytes_held_for(const PassMember& member, const std::vector<PassMember>& members) {
  const auto first = std::ranges::find(members, member.recipe.hook, [](const auto& each) { return each.recipe.hook; });
  return member.held_bytes + (&*first == &member ? member.buffer_bytes : 0);
}

}  // namespace

Index Holdings::bytes() const {
  Index sum = 0;
  for (const auto& part : parts) sum += part.second;
  return sum;
}

Budget Holdings::taken_from(Budget budget) const {
  for (const auto& [name, held] : parts) budget = budget.less(held, name);
  return budget;
}

Index batch_bytes_per_token(const Architecture& model, Index context_size, const Device& device) {
  return Transformer::bytes_per_token(model, context_size, device) + 6 * model.d_model * float_bytes;
}

PassNeeds::PassNeeds(const Architecture& model, const std::vector<PassMember>& members, const Device& device,
                     PassKind kind)
    : model_(&model), members_(&members), device_(&device), kind_(kind) {}

Index PassNeeds::blocks() const {
  return kind_ == PassKind::splicing ? model_->layers() : blocks_needed(column(*members_, &PassMember::recipe));
}

Index PassNeeds::on_host(Index floats) const {
  return device_->traits().is_accelerator ? 0 : floats * float_bytes;
}

Index PassNeeds::head_bytes() const {
  return Head::weight_bytes(*model_, *device_);
}

Index PassNeeds::prediction_bytes() const {
  return 5 * predicted_tokens * model_->vocabulary * float_bytes;
}

Index PassNeeds::head_reading_bytes() const {
  // It is read in fp32, and rounded to bf16 in a copy.
  return on_host((device_->precision == Precision::bf16 ? 2 : 1) * model_->d_model * model_->vocabulary);
}

Holdings PassNeeds::in_memory() const {
  Holdings held;
  held.add(fmt::format("the model's embedding and {} of its blocks", blocks()),
           Transformer::weight_bytes(*model_, blocks(), *device_));
  for (const PassMember& member : *members_) held.add(member.name, bytes_held_for(member, *members_));
  if (kind_ == PassKind::splicing) {
    const Index last_streams = streams() * device_->traits().batch_tokens * model_->d_model * float_bytes;
    held.add("the model's predictions", head_bytes() + prediction_bytes() + last_streams);
  }
  return held;
}

Index PassNeeds::round_bytes() const {
  Index bytes = 0;
  for (const PassMember& member : *members_) bytes += member.codes.bytes_per_token * member.codes.round_tokens;
  return bytes;
}

Holdings PassNeeds::passing() const {
  const PassMember& most = *std::ranges::max_element(*members_, {}, &PassMember::passing_bytes);
  if (kind_ == PassKind::splicing && head_reading_bytes() > most.passing_bytes)
    return {{{"the reading of the model's unembedding", head_reading_bytes()}}};
  return {{{"the work on " + most.name, most.passing_bytes}}};
}

Index PassNeeds::batch_bytes(Index batch_tokens) const {
  // A batch ends with a whole row.
  const Index tokens = batch_tokens + context_size();
  const Index per_token = batch_bytes_per_token(*model_, context_size(), *device_);
  const Index widest = std::ranges::max_element(*members_, {}, &PassMember::d_sae)->d_sae;
  // Sparsifying may copy the tile once.
  const Index tiles =
      std::min({2 * tokens * widest * float_bytes, 2 * device_->traits().tile_bytes, batch_tokens * per_token});
  return tokens * per_token + tiles;
}

void PassNeeds::add_weights_of_turn(Index turn, Holdings& held) const {
  if (turn == 0) {
    held.add("the model's embedding", Embedding::weight_bytes(*model_, *device_));
  } else {
    held.add(fmt::format("block {} of the model", turn - 1), Block::weight_bytes(*model_, turn - 1, *device_));
  }
  for (const PassMember& member : *members_) {
    if (!member.stays && member.recipe.blocks_needed() == turn) held.add(member.name, member.held_bytes);
  }
}

Holdings PassNeeds::fullest_turn(Index batch_tokens, bool reads_ahead) const {
  Holdings lasting;
  Index reading_a_member = 0;
  for (const PassMember& member : *members_) {
    if (member.stays) {
      lasting.add(member.name, bytes_held_for(member, *members_));
    } else {
      reading_a_member = std::max(reading_a_member, member.passing_bytes);
    }
    if (const Index codes = member.codes.bytes_per_token * member.codes.least_round_tokens; codes > 0)
      lasting.add("the codes of " + member.name, codes);
  }
  Holdings fullest = lasting;
  std::ranges::move(passing().parts, std::back_inserter(fullest.parts));
  const auto consider = [&](Holdings held, const std::string& name, Index bytes) {
    held.add(name, bytes);
    if (held.bytes() > fullest.bytes()) fullest = std::move(held);
  };

  const std::string batch = fmt::format("a batch with rows of {} tokens", context_size());
  const Index of_batch = batch_bytes(batch_tokens);
  const Index of_buffers = batch_tokens * Transformer::bytes_per_token(*model_, context_size(), *device_);
  const Index last = blocks();
  for (Index turn = 0; turn <= last; ++turn) {
    Holdings held = lasting;
    add_weights_of_turn(turn, held);
    // A block is read whole and in fp32, and a matrix may be copied on its way to being packed.
    const Index block_floats = turn == 0 ? 0 : Block::weight_bytes(*model_, turn - 1, Device()) / float_bytes;
    consider(held, "the reading of those weights", std::max(on_host(3 * block_floats / 2), reading_a_member));
    if (reads_ahead && turn < last) add_weights_of_turn(turn + 1, held);
    consider(held, batch, turn == 0 ? of_batch - of_buffers : of_batch);
  }
  if (kind_ == PassKind::splicing) {
    lasting.add("the model's unembedding", head_bytes());
    consider(lasting, "the reading of those weights", head_reading_bytes());
    consider(lasting, "the model's predictions", prediction_bytes());
  }
  return fullest;
}

Index PassNeeds::waiting_bytes_per_token() const {
  Index bytes = streams() * ForwardPass::bytes_per_token(*model_);
  const Index tapped_streams = kind_ == PassKind::splicing ? 2 : 1;
  for (const PassMember& member : *members_) {
    const InputRecipe& recipe = member.recipe;
    // A transcoder's inputs wait for its targets.
    const Index inputs = recipe.hook.blocks_needed() < recipe.blocks_needed() ? recipe.hook.width(*model_) : 0;
    // Its taps list the rows that it reads, and their places.
    bytes += member.codes.bytes_per_token + tapped_streams * (2 * Index{sizeof(Index)} + inputs * float_bytes);
  }
  return bytes;
}

}  // namespace mechgraph
