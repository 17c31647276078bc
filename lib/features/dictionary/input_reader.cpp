#include "features/dictionary/input_reader.hpp"

#include <ATen/ops/index_select.h>

#include "features/dictionary/pass_plan.hpp"

namespace mechgraph {
namespace {

Index blocks_needed(const std::vector<InputRecipe>& recipes) {
  Index blocks = 0;
  for (const InputRecipe& recipe : recipes) blocks = std::max(blocks, recipe.hook.blocks_needed());
  return blocks;
}

/// Adds empty rows, until there are that many.
void mask_up_to(Encoded& encoded, Index rows) {
  for (; encoded.codes.rows() < rows; ++encoded.masked) encoded.codes.end_row();
}

}  // namespace

/// The tokens of a batch that a filter lets through.
struct InputReader::Selection {
  Tensor rows;
  std::vector<Index> places;
};

InputReader::InputReader(const Checkpoint& checkpoint, std::vector<InputRecipe> recipes, const Device& device)
    : recipes_(std::move(recipes)),
      device_(device),
      bos_(checkpoint.architecture().bos),
      batch_tokens_(tokens_per_batch(checkpoint.architecture(), recipes_.front().context_size, device)),
      model_(checkpoint, blocks_needed(recipes_), device),
      inputs_(device, at::kFloat) {}

void InputReader::read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit) {
  const Ragged<TokenId> pieces = recipes_.front().pieces(documents, bos_);
  // Batches of equal size, so that none is a small and slow remainder.
  const Index batches = ceil_div(pieces.total(), batch_tokens_);
  Index piece = 0;
  for (Index batch = 1; batch <= batches; ++batch) {
    Rows rows;
    for (; piece < pieces.rows() && pieces.offsets[piece] * batches < pieces.total() * batch; ++piece) {
      if (recipes_.front().needs_bos(pieces[piece], bos_)) {
        rows.tokens.values.push_back(bos_);
        rows.places.push_back(-1);
      }
      rows.tokens.push_back(pieces[piece]);
      for (Index place = pieces.offsets[piece]; place < pieces.offsets[piece + 1]; ++place)
        rows.places.push_back(place);
    }
    read_batch(rows, members, visit);
  }
}

InputReader::Selection InputReader::select(const Rows& rows, const InputRecipe& recipe) const {
  std::vector<Index> kept;
  std::vector<Index> places;
  for (Index row = 0; row < rows.tokens.rows(); ++row) {
    for (Index i = rows.tokens.offsets[row], position = 0; i < rows.tokens.offsets[row + 1]; ++i, ++position) {
      const TokenId token = rows.tokens.values[i];
      if ((position == 0 && token == bos_) || recipe.filter.masked_ids.contains(token) ||
          !recipe.filter.positions.contains(position, recipe.context_size))
        continue;
      kept.push_back(i);
      places.push_back(rows.places[i]);
    }
  }
  return {to_tensor(kept, device_), places};
}

void InputReader::read_batch(const Rows& rows, std::span<const Index> members, const Visit& visit) {
  std::vector<Tap> taps;
  std::shared_ptr<const Selection> selection;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const InputRecipe& recipe = recipes_[members[i]];
    if (i == 0 || recipe.filter != recipes_[members[i - 1]].filter)
      selection = std::make_shared<const Selection>(select(rows, recipe));
    if (selection->places.empty()) continue;
    taps.push_back({recipe.hook, [this, &visit, &recipe, member = members[i], selection](const Tensor& activations) {
                      Tensor inputs = inputs_.view({selection->rows.size(0), activations.size(1)});
                      at::index_select_out(inputs, activations, 0, selection->rows);
                      if (recipe.center) inputs -= inputs.mean(1, /*keepdim=*/true);
                      visit(member, inputs, selection->places);
                    }});
  }
  if (!taps.empty()) model_.forward(rows.tokens, taps);
}

std::vector<Encoded> InputReader::encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                                         std::span<const Dictionary> dictionaries) {
  std::vector<Encoded> all(members.size());
  read(documents, members, [&](Index member, const Tensor& inputs, std::span<const Index> places) {
    Encoded& encoded = all[std::ranges::find(members, member) - members.begin()];
    const Encoded batch = dictionaries[member].encode(inputs);
    encoded.reconstruction.add(batch.reconstruction);
    for (Index row = 0; row < batch.codes.rows(); ++row) {
      mask_up_to(encoded, places[row]);
      encoded.codes.push_back(batch.codes[row]);
    }
  });
  for (Encoded& encoded : all) mask_up_to(encoded, documents.total());
  return all;
}

}  // namespace mechgraph
