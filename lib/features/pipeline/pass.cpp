#include "features/pipeline/pass.hpp"

#include "base/progress.hpp"
#include "load/dictionaries/encoder.hpp"

namespace mechgraph {
namespace {

bool can_share_a_pass(const ActivationSource& a, const ActivationSource& b) {
  return &a.text() == &b.text() && a.dictionary().recipe.context_size == b.dictionary().recipe.context_size &&
         a.round_tokens() == b.round_tokens();
}

std::vector<PassMember> members_of(const std::vector<const ActivationSource*>& sources, const Device& device,
                                   PassKind kind) {
  std::vector<PassMember> members;
  for (const ActivationSource* source : sources) {
    PassMember& member = members.emplace_back(pass_member(source->dictionary(), device));
    if (kind == PassKind::reading && !device.traits().is_accelerator) member.codes = source->waiting_codes();
  }
  return members;
}

}  // namespace

PassPlan plan_of_sources(const std::vector<const ActivationSource*>& sources, const Device& device, PassKind kind) {
  return plan_pass(sources.front()->dictionary().model.architecture, members_of(sources, device, kind), device, kind);
}

Ragged<Index> group_into_passes(const Communicator& comm, const std::vector<const ActivationSource*>& sources,
                                const Device& device, PassKind kind) {
  std::vector<std::vector<Index>> alike;
  for (Index place = 0; place < std::ssize(sources); ++place) {
    const auto found = std::ranges::find_if(
        alike, [&](const auto& group) { return can_share_a_pass(*sources[group[0]], *sources[place]); });
    (found == alike.end() ? alike.emplace_back() : *found).push_back(place);
  }
  Ragged<Index> passes;
  for (const std::vector<Index>& group : alike) {
    std::vector<const ActivationSource*> of_group(group.size());
    std::ranges::transform(group, of_group.begin(), [&](Index place) { return sources[place]; });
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

std::vector<DictionaryUse> uses_of(const std::vector<const ActivationSource*>& sources) {
  std::vector<DictionaryUse> uses(sources.size());
  std::ranges::transform(sources, uses.begin(), [](const ActivationSource* source) {
    return DictionaryUse{&source->dictionary(), health_rule(source->is_check_binding())};
  });
  return uses;
}

CollectionPass::CollectionPass(const Communicator& comm, std::vector<const ActivationSource*> sources,
                               const Device& device)
    : comm_(comm),
      sources_(std::move(sources)),
      pace_{sources_.front()->round_tokens(), device.traits().batch_shards, device.traits().is_accelerator} {
  const ModelText& text = sources_.front()->text();
  text.check_ids(device);
  const PassPlan plan = comm.agreed([&] { return plan_of_sources(sources_, device, PassKind::reading); });
  const PretrainedDictionary& first = sources_.front()->dictionary();
  note_turns("collect", first.model.architecture, first.recipe.context_size, plan);
  if (plan.turns) {
    Index code_bytes = 0;
    for (const ActivationSource* source : sources_) code_bytes += source->waiting_codes().bytes_per_token;
    pace_ = pace_.in_turn(plan.turns->tokens, code_bytes);
  }
  comm.agree([&] { dictionaries_ = std::make_unique<LoadedDictionaries>(uses_of(sources_), plan, &text); });
}

void CollectionPass::check_health(Index member) {
  comm_.agree([&] { dictionaries_->check(member); });
}

void CollectionPass::add(Index member, Output& out, const Path& folder) {
  CollectionPlan& plan = plans_.emplace_back(sources_[member]->plan(out, folder));
  plan.health = dictionaries_->check(member).value();
  plan.member = member;
}

void CollectionPass::collect() const {
  if (plans_.size() > 1) note(fmt::format("collect: {} dictionaries in one pass of the model", plans_.size()));
  const ModelText& text = sources_.front()->text();
  const EncodeFunction encode = std::bind_front(&LoadedDictionaries::encode, dictionaries_.get());
  if (collects()) mechgraph::collect(plans_, text.corpus, text.tokenizer, encode, pace_);
}

}  // namespace mechgraph
