#include "features/pipeline/pass.hpp"

#include <numeric>

#include "base/progress.hpp"
#include "features/formats/encoder.hpp"
#include "text/plain_english.hpp"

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

CollectionPass::CollectionPass(const Communicator& comm, std::vector<const ActivationSource*> sources,
                               const Device& device)
    : comm_(comm),
      sources_(std::move(sources)),
      pace_{sources_.front()->round_tokens(), device.traits().batch_shards, device.traits().is_accelerator},
      health_(sources_.size()) {
  std::vector<const PretrainedDictionary*> dictionaries(sources_.size());
  std::ranges::transform(sources_, dictionaries.begin(), [](const auto* source) { return &source->dictionary(); });
  const ModelText& text = sources_.front()->text();
  comm.on_root([&] {
    for (const PretrainedDictionary* dictionary : dictionaries) checks_.emplace_back(*dictionary, text, device);
  });
  comm.agree([&] { encode_ = load_encoder(dictionaries, device); });
  comm.on_root([&] { on_english_ = encode_all(plain_english(text.tokenizer)); });
}

std::vector<Encoded> CollectionPass::encode_all(const Ragged<TokenId>& documents) const {
  std::vector<Index> all(sources_.size());
  std::iota(all.begin(), all.end(), 0);
  return encode_(documents, all);
}

void CollectionPass::check_health(Index member) {
  // Where one member needs the sample, as a dictionary of code does, the others most likely do too.
  const auto on_corpus = [&] {
    if (on_corpus_.empty()) on_corpus_ = encode_all(sources_.front()->text().corpus.sample(health_sample_tokens));
    return on_corpus_[member];
  };
  comm_.on_root([&] {
    health_[member] = checks_[member].judge(on_english_[member], on_corpus, sources_[member]->is_check_binding());
  });
}

void CollectionPass::add(Index member, Output& out, const Path& folder) {
  CollectionPlan& plan = plans_.emplace_back(sources_[member]->plan(out, folder));
  plan.health = health_[member];
  plan.member = member;
}

void CollectionPass::collect() const {
  if (plans_.size() > 1) note(fmt::format("collect: {} dictionaries in one pass of the model", plans_.size()));
  const ModelText& text = sources_.front()->text();
  if (collects()) mechgraph::collect(plans_, text.corpus, text.tokenizer, encode_, pace_);
}

}  // namespace mechgraph
