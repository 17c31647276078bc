#include "engine/dictionary/input_reader.hpp"

#include <map>

#include "engine/dictionary/pass_plan.hpp"
#include "engine/dictionary/token_batch.hpp"

namespace mechgraph {
namespace {

/// Adds empty rows, until there are that many.
void mask_up_to(Encoded& encoded, Index rows) {
  for (; encoded.codes.rows() < rows; ++encoded.masked) encoded.codes.end_row();
}

}  // namespace

InputReader::InputReader(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const Device& device)
    : device_(device),
      bos_(checkpoint.architecture().bos),
      batch_tokens_(tokens_per_batch(checkpoint.architecture(), recipes.front().context_size, device)),
      model_(checkpoint, blocks_needed(recipes), device) {
  for (const InputRecipe& recipe : recipes) sites_.emplace_back(checkpoint, recipe, device);
}

void InputReader::read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit) {
  std::map<std::pair<Index, bool>, std::vector<Index>> alike;
  for (const Index member : members) {
    const InputRecipe& recipe = sites_[member].recipe();
    alike[{recipe.context_size, recipe.prepend_bos}].push_back(member);
  }
  for (const auto& group : alike) read_rows(documents, group.second, visit);
}

void InputReader::read_rows(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit) {
  for (const TokenBatch& batch : cut_into_batches(documents, sites_[members.front()].recipe(), bos_, batch_tokens_)) {
    std::vector<Tap> taps;
    for (const Index member : members) {
      std::vector<Index> kept = batch.unmasked(sites_[member].recipe(), bos_);
      if (kept.empty()) continue;
      const Tensor rows = to_tensor(kept, device_);
      for (Index& row : kept) row = batch.places[row];
      sites_[member].add_taps(taps, rows,
                              [&visit, member, places = std::move(kept)](const Tensor& inputs, const Tensor& targets) {
                                visit(member, inputs, targets, places);
                                return Tensor();
                              });
    }
    if (!taps.empty()) model_.forward(batch.tokens, taps);
  }
}

std::vector<Encoded> InputReader::encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                                         std::span<const Dictionary> dictionaries) {
  std::vector<Encoded> all(members.size());
  read(documents, members,
       [&](Index member, const Tensor& inputs, const Tensor& targets, std::span<const Index> places) {
         Encoded& encoded = all[std::ranges::find(members, member) - members.begin()];
         const Encoded batch = dictionaries[member].encode(inputs, targets);
         encoded.reconstruction.add(batch.reconstruction);
         for (const Index row : batch.high_norm_rows) encoded.high_norm_rows.push_back(places[row]);
         for (Index row = 0; row < batch.codes.rows(); ++row) {
           mask_up_to(encoded, places[row]);
           encoded.codes.push_back(batch.codes[row]);
         }
       });
  for (Encoded& encoded : all) mask_up_to(encoded, documents.total());
  return all;
}

}  // namespace mechgraph
