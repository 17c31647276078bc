#include "engine/dictionary/input_reader.hpp"

#include <deque>
#include <map>

#include "base/stop.hpp"

namespace mechgraph {
namespace {

/// The entries that a token's code is given on a GPU, until the dictionary's L0 is known. A batch that needs more than
/// it was given is run again.
constexpr Index first_room = 256;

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
    : model_(checkpoint, blocks_needed(recipes), plan), highest_l0_(recipes.size()) {
  for (const InputRecipe& recipe : recipes) sites_.emplace_back(checkpoint, recipe, plan.device);
}

void InputReader::read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit) {
  const auto stop_if_requested = [] {
    if (stop_requested()) throw Stopped();
  };
  read_texts({&documents}, members,
             {.visit_of = [&](const TokenBatch& /*batch*/) { return Visit(std::cref(visit)); },
              .before_turn = stop_if_requested});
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
        [&](std::span<const TokenBatch> batches) {
          read_group(batches, each.second, calls);
          if (calls.after_group) calls.after_group();
        },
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
                              [visit = calls.visit_of(batch), member, places = std::move(kept)](const Tensor& inputs,
                                                                                                const Tensor& targets) {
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
  const auto add = [&](Index text, Index member, const Encoded& codes, std::span<const Index> places) {
    highest_l0_[member] = std::max(highest_l0_[member].value_or(0), codes.codes.total() / codes.codes.rows());
    add_at_places(all[text][std::ranges::find(members, member) - members.begin()], codes, places);
  };
  const auto finish = [&](Index text) {
    for (Encoded& encoded : all[text]) mask_up_to(encoded, texts[text]->total());
    take(text, std::move(all[text]));
  };
  const Calls waiting{.visit_of = [&](const TokenBatch& batch) -> Visit {
                        return [&, text = batch.text](Index member, const Tensor& inputs, const Tensor& targets,
                                                      std::span<const Index> places) {
                          add(text, member, dictionaries.at(member)->encode(inputs, targets), places);
                        };
                      },
                      .bring = [&](Index member) { return dictionaries.at(member); },
                      .finish = finish};
  if (!model_.device().traits().is_accelerator) {
    read_texts(texts, members, waiting);
    return;
  }

  // A GPU is given each group of batches before the host unpacks the codes of the group before it.
  std::deque<std::function<void()>> steps;
  std::size_t earlier_steps = 0;
  const auto run_steps = [&](std::size_t count) {
    for (; count > 0; --count, steps.pop_front()) steps.front()();
  };
  Calls ahead = waiting;
  ahead.visit_of = [&](const TokenBatch& batch) -> Visit {
    return [&](Index member, const Tensor& inputs, const Tensor& targets, std::span<const Index> places) {
      const Index room = highest_l0_[member] ? 2 * *highest_l0_[member] + 8 : first_room;
      steps.emplace_back([&, member, own = batch, rows = std::vector(places.begin(), places.end()),
                          pending = dictionaries.at(member)->start_encoding(inputs, targets, room)] {
        const std::optional<Encoded> codes = pending();
        codes ? add(own.text, member, *codes, rows) : read_group({&own, 1}, {&member, 1}, waiting);
      });
    };
  };
  ahead.after_group = [&] {
    run_steps(earlier_steps);
    earlier_steps = steps.size();
  };
  ahead.finish = [&](Index text) {
    steps.emplace_back([&, text] { finish(text); });
    earlier_steps = steps.size();
  };
  read_texts(texts, members, ahead);
  run_steps(steps.size());
}

std::vector<Encoded> InputReader::encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                                         PassDictionaries dictionaries) {
  std::vector<Encoded> all;
  encode({&documents}, members, dictionaries,
         [&](Index /*text*/, std::vector<Encoded> codes) { all = std::move(codes); });
  return all;
}

}  // namespace mechgraph
