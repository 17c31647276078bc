#include "engine/dictionary/input_reader.hpp"

#include <map>

#include "base/stop.hpp"

namespace mechgraph {
namespace {

/// Adds empty rows, until there are `rows`.
void mask_up_to(Encoded& encoded, Index rows) {
  for (; encoded.codes.rows() < rows; ++encoded.masked) encoded.codes.end_row();
}

/// Adds a batch's codes to those of its text, in the rows that `places` names.
void add_at_places(Encoded& encoded, const Encoded& batch, std::span<const Index> places) {
  encoded.reconstruction.add(batch.reconstruction);
  for (const Index row : batch.high_norm_rows) encoded.high_norm_rows.push_back(places[row]);
  for (Index row = 0; row < batch.codes.rows(); ++row) {
    mask_up_to(encoded, places[row]);
    encoded.codes.push_back(batch.codes[row]);
  }
}

}  // namespace

InputReader::InputReader(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const PassPlan& plan)
    : model_(checkpoint, blocks_needed(recipes), plan) {
  for (const InputRecipe& recipe : recipes) sites_.emplace_back(checkpoint, recipe, plan.device);
}

void InputReader::read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit) {
  const auto stop_if_requested = [] {
    if (stop_requested()) throw Stopped();
  };
  read_texts({&documents}, members,
             {.visit_of = [&](Index /*text*/) { return Visit(std::cref(visit)); }, .before_turn = stop_if_requested});
}

void InputReader::read_texts(const Texts& texts, std::span<const Index> members, const Calls& calls) {
  std::map<std::pair<Index, bool>, std::vector<Index>> alike;
  for (const Index member : members) {
    const InputRecipe& recipe = sites_[member].recipe();
    alike[{recipe.context_size, recipe.prepend_bos}].push_back(member);
  }
  for (const auto& each : alike) {
    model_.for_each_group(
        texts, sites_[each.second.front()].recipe(),
        [&](std::span<const TokenBatch> batches) { read_group(batches, each.second, calls); },
        &each == &*alike.rbegin() ? calls.finish : nullptr);
  }
}

void InputReader::read_group(std::span<const TokenBatch> batches, std::span<const Index> members, const Calls& calls) {
  std::vector<TappedBatch> tapped;
  for (const TokenBatch& batch : batches) {
    std::vector<Tap>& taps = tapped.emplace_back(&batch.tokens).taps;
    for (const Index member : members) {
      std::vector<Index> kept = batch.unmasked(sites_[member].recipe(), model_.architecture().bos);
      if (kept.empty()) continue;
      const Tensor rows = to_tensor(kept, model_.device());
      for (Index& row : kept) row = batch.places[row];
      sites_[member].add_taps(taps, rows,
                              [visit = calls.visit_of(batch.text), member, places = std::move(kept)](
                                  const Tensor& inputs, const Tensor& targets) {
                                visit(member, inputs, targets, places);
                                return Tensor();
                              });
    }
  }
  model_.forward(tapped, [&](Index turn) {
    if (calls.before_turn) calls.before_turn();
    std::vector<std::shared_ptr<const void>> brought;
    for (const Index member : members) {
      if (calls.bring && sites_[member].recipe().blocks_needed() == turn) brought.push_back(calls.bring(member));
    }
    return brought;
  });
}

void InputReader::encode(const Texts& texts, std::span<const Index> members, PassDictionaries& dictionaries,
                         const TakeCodes& take) {
  std::vector all(texts.size(), std::vector<Encoded>(members.size()));
  const auto visit_of = [&](Index text) -> Visit {
    return [&, text](Index member, const Tensor& inputs, const Tensor& targets, std::span<const Index> places) {
      add_at_places(all[text][std::ranges::find(members, member) - members.begin()],
                    dictionaries.at(member)->encode(inputs, targets), places);
    };
  };
  const auto finish = [&](Index text) {
    for (Encoded& encoded : all[text]) mask_up_to(encoded, texts[text]->total());
    take(text, std::move(all[text]));
  };
  read_texts(texts, members,
             {.visit_of = visit_of, .bring = [&](Index member) { return dictionaries.at(member); }, .finish = finish});
}

std::vector<Encoded> InputReader::encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                                         PassDictionaries dictionaries) {
  std::vector<Encoded> all;
  encode({&documents}, members, dictionaries,
         [&](Index /*text*/, std::vector<Encoded> codes) { all = std::move(codes); });
  return all;
}

}  // namespace mechgraph
