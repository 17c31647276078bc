#include "features/pipeline/pass.hpp"

#include "base/progress.hpp"
#include "load/dictionaries/encoder.hpp"

namespace mechgraph {
namespace {

bool can_share_a_pass(const LocatedInputs& a, const LocatedInputs& b) {
  return &a.text() == &b.text() && a.dictionary().recipe.context_size == b.dictionary().recipe.context_size &&
         a.round_tokens() == b.round_tokens();
}

std::vector<PassMember> members_of(const std::vector<const LocatedInputs*>& all_inputs, const Device& device,
                                   PassKind kind) {
  std::vector<PassMember> members;
  for (const LocatedInputs* inputs : all_inputs) {
    PassMember& member = members.emplace_back(pass_member(inputs->dictionary(), device));
    if (kind == PassKind::reading && !device.traits().is_accelerator) member.codes = inputs->waiting_codes();
  }
  return members;
}

}  // namespace

PassPlan plan_of_runs(const std::vector<const LocatedInputs*>& all_inputs, const Device& device, PassKind kind) {
  return plan_pass(all_inputs.front()->dictionary().model.architecture, members_of(all_inputs, device, kind), device,
                   kind);
}

Ragged<Index> group_into_passes(const Communicator& comm, const std::vector<const LocatedInputs*>& all_inputs,
                                const Device& device, PassKind kind) {
  std::vector<std::vector<Index>> alike;
  for (Index place = 0; place < std::ssize(all_inputs); ++place) {
    const auto found = std::ranges::find_if(
        alike, [&](const auto& group) { return can_share_a_pass(*all_inputs[group[0]], *all_inputs[place]); });
    (found == alike.end() ? alike.emplace_back() : *found).push_back(place);
  }
  Ragged<Index> passes;
  for (const std::vector<Index>& group : alike) {
    std::vector<const LocatedInputs*> of_group(group.size());
    std::ranges::transform(group, of_group.begin(), [&](Index place) { return all_inputs[place]; });
    const Architecture& model = of_group.front()->dictionary().model.architecture;
    Ragged<Index> planned =
        comm.agreed([&] { return plan_passes(model, members_of(of_group, device, kind), device, kind); });
    if (planned.rows() > 1)
      note(fmt::format("{}: {} dictionaries take {} passes, to fit {}",
                       kind == PassKind::reading ? "collect" : "evaluate", group.size(), planned.rows(),
                       device.budget.origin));
    for (Index& place : planned.values) place = group[place];
    passes.append(planned);
  }
  return passes;
}

std::vector<DictionaryUse> uses_of(const std::vector<const LocatedInputs*>& all_inputs) {
  std::vector<DictionaryUse> uses(all_inputs.size());
  std::ranges::transform(all_inputs, uses.begin(), [](const LocatedInputs* inputs) {
    return DictionaryUse{&inputs->dictionary(), health_rule(inputs->is_check_binding())};
  });
  return uses;
}

CollectionPass::CollectionPass(const Communicator& comm, std::vector<const LocatedInputs*> all_inputs,
                               const Device& device)
    : comm_(comm),
      all_inputs_(std::move(all_inputs)),
      pace_{all_inputs_.front()->round_tokens(), device.traits().batch_shards, device.traits().is_accelerator} {
  const ModelText& text = all_inputs_.front()->text();
  text.prepare(device);
  const PassPlan plan = comm.agreed([&] { return plan_of_runs(all_inputs_, device, PassKind::reading); });
  const PretrainedDictionary& first = all_inputs_.front()->dictionary();
  note_turns("collect", first.model.architecture, first.recipe.context_size, plan);
  if (plan.turns) {
    Index code_bytes = 0;
    for (const LocatedInputs* inputs : all_inputs_) code_bytes += inputs->waiting_codes().bytes_per_token;
    pace_ = pace_.in_turn(plan.turns->tokens, code_bytes);
  }
  comm.agree([&] { dictionaries_ = std::make_unique<LoadedDictionaries>(uses_of(all_inputs_), plan, &text); });
}

void CollectionPass::check_health(Index member) {
  comm_.agree([&] { dictionaries_->check(member); });
}

void CollectionPass::add(Index member, Output& out, const Path& folder) {
  CollectionPlan& plan = plans_.emplace_back(all_inputs_[member]->plan(out, folder));
  plan.health = dictionaries_->check(member).value();
  plan.member = member;
}

void CollectionPass::collect() const {
  if (plans_.size() > 1) note(fmt::format("collect: {} dictionaries in one pass of the model", plans_.size()));
  const ModelText& text = all_inputs_.front()->text();
  const EncodeFunction encode = std::bind_front(&LoadedDictionaries::encode, dictionaries_.get());
  if (collects()) mechgraph::collect(plans_, text.corpus, text.tokenizer, encode, pace_);
}

}  // namespace mechgraph
