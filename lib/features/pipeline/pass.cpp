#include "features/pipeline/pass.hpp"

#include "base/progress.hpp"
#include "load/dictionaries/encoder.hpp"

namespace mechgraph {
namespace {

bool can_share_a_pass(const ActivationSource& a, const ActivationSource& b) {
  return &a.text() == &b.text() && a.dictionary().recipe.context_size == b.dictionary().recipe.context_size &&
         a.round_tokens() == b.round_tokens();
}

}  // namespace

Ragged<Index> group_into_passes(const Communicator& comm, const std::vector<const ActivationSource*>& sources,
                                const Device& device) {
  std::vector<std::vector<Index>> alike;
  for (Index place = 0; place < std::ssize(sources); ++place) {
    const auto found = std::ranges::find_if(
        alike, [&](const auto& group) { return can_share_a_pass(*sources[group[0]], *sources[place]); });
    (found == alike.end() ? alike.emplace_back() : *found).push_back(place);
  }
  Ragged<Index> passes;
  for (const std::vector<Index>& group : alike) {
    std::vector<PassMember> members;
    for (const Index place : group) {
      PassMember& member = members.emplace_back(pass_member(sources[place]->dictionary(), device));
      if (!device.traits().is_accelerator) member.held_bytes += sources[place]->round_bytes();
    }
    Ragged<Index> planned =
        comm.agreed([&] { return plan_passes(sources[group[0]]->dictionary().model.architecture, members, device); });
    if (planned.rows() > 1)
      note(fmt::format("collect: {} dictionaries take {} passes, to fit {}", group.size(), planned.rows(),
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
  const std::vector<DictionaryUse> uses = uses_of(sources_);
  comm.agree(
      [&] { dictionaries_ = std::make_unique<LoadedDictionaries>(uses, left_by_dictionaries(uses, device), &text); });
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
