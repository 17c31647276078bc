#include "live/model/run_model.hpp"

#include "features/inputs/pass_cost.hpp"
#include "load/dictionaries/encoder.hpp"

namespace mechgraph {
namespace {

constexpr Index probed_at_once = 4096;

}  // namespace

RunModel::RunModel(std::vector<Member> members, const RunSettings& settings, DeviceFor device_for)
    : members_(std::move(members)),
      precision_(settings.compute.precision),
      device_for_(std::move(device_for)),
      tokenizer_(members_.front().dictionary.model.tokenizer, architecture().vocabulary),
      reader_(
          corpus_model(members_.front().dictionary.model, tokenizer_, members_.front().dictionary.recipe.prepend_bos)),
      tokenize_(reader_, settings.corpus) {
  for (Member& member : members_) {
    TokenFilter& filter = member.dictionary.recipe.filter;
    if (filter.masks_special) filter.masked_ids.merge(reader_.named_special_ids());
    filter.masked_ids.merge(settings.corpus.masked_ids(tokenizer_));
    if (const std::optional<TokenId> start = tokenize_.options().markers.start()) filter.masked_ids.insert(*start);
  }
}

const RunModel::Member* RunModel::find(Index run) const {
  const auto found = std::ranges::find(members_, run, &Member::run);
  return found == members_.end() ? nullptr : &*found;
}

const Device& RunModel::device() {
  return device_ ? *device_ : device_.emplace(device_for_(precision_));
}

std::vector<TokenId> RunModel::row_of(CorpusDocument document) const {
  // No marker parts these two kinds.
  document.kind = document.ids.empty() ? CorpusDocument::Kind::chat : CorpusDocument::Kind::row;
  Ragged<TokenId> pieces;
  tokenize_(document, pieces);
  std::vector<TokenId> row = std::move(pieces.values);
  const TokenId bos = architecture().bos;
  if (row.empty() || members_.front().dictionary.recipe.needs_bos(row, bos)) row.insert(row.begin(), bos);
  return row;
}

Index RunModel::blocks_to_hooks() const {
  Index blocks = 0;
  for (const Member& member : members_) blocks = std::max(blocks, member.dictionary.recipe.blocks_needed());
  return blocks;
}

std::vector<RunModel::Pass> RunModel::passes_on(const Device& on) const {
  std::vector<PassMember> needs;
  needs.reserve(members_.size());
  for (const Member& member : members_) needs.push_back(pass_member(member.dictionary, on));
  const Ragged<Index> dealt = plan_passes(architecture(), needs, on);
  std::vector<Pass> passes;
  for (Index pass = 0; pass < dealt.rows(); ++pass) {
    std::vector<PassMember> together;
    for (const Index member : dealt[pass]) together.push_back(needs[member]);
    passes.push_back({{dealt[pass].begin(), dealt[pass].end()}, plan_pass(architecture(), together, on)});
  }
  return passes;
}

std::unique_ptr<LoadedDictionaries> RunModel::load(const Pass& pass) const {
  std::vector<DictionaryUse> uses;
  uses.reserve(pass.members.size());
  for (const Index member : pass.members) uses.push_back({&members_[member].dictionary, members_[member].rule});
  PassPlan plan = pass.plan;
  if (whole_) plan.loaded = {whole_, &whole_->transformer};
  return std::make_unique<LoadedDictionaries>(uses, plan);
}

void RunModel::encode(const Ragged<TokenId>& documents, std::optional<Index> only,
                      const std::function<void(Index, SparseCodes)>& take) {
  const Ragged<TokenId> pieces = members_.front().dictionary.recipe.pieces(documents, architecture().bos);
  Device left = device();
  // A plan counts the blocks up to the hooks, which the whole model has already.
  if (whole_)
    left.budget.bytes =
        whole_->device.budget.bytes + Transformer::weight_bytes(architecture(), blocks_to_hooks(), left);
  for (const Pass& pass : passes_on(left)) {
    // Places within the pass.
    std::vector<Index> asked;
    for (Index i = 0; i < std::ssize(pass.members); ++i) {
      if (!only || members_[pass.members[i]].run == only) asked.push_back(i);
    }
    if (asked.empty()) continue;
    if (!encoders_ || encoded_members_ != pass.members) {
      encoders_.reset();
      last_dictionary_ = {};
      encoders_ = load(pass);
      encoded_members_ = pass.members;
    }
    for_each_batch(pieces, probed_at_once, [&](const Ragged<TokenId>& batch) {
      encoders_->encode({&batch}, asked, [&](Index /*text*/, std::vector<Encoded> encoded) {
        for (std::size_t i = 0; i < asked.size(); ++i)
          take(members_[pass.members[asked[i]]].run, std::move(encoded[i].codes));
      });
    });
  }
}

void RunModel::add_encoding_cost(Index tokens, const Machine& machine, JobCost& cost) const {
  for (const Pass& pass : passes_on(machine.device)) {
    PlannedPass planned{.model = &architecture(), .plan = pass.plan};
    for (const Index member : pass.members) {
      planned.recipes.push_back(members_[member].dictionary.recipe);
      planned.dictionaries.push_back(members_[member].dictionary.config);
    }
    cost.add(machine, planned.work("probe", static_cast<double>(tokens), machine, cost));
  }
}

const PretrainedModel& RunModel::whole_files() {
  if (whole_files_) return *whole_files_;
  HubSettings hub = HubSettings::from_environment();
  hub.hashes = false;
  return whole_files_.emplace(locate_model(members_.front().dictionary.model.resolved, hub));
}

WholeModel& RunModel::whole() {
  if (whole_) return *whole_;
  // They are loaded again when they are needed, and then share its blocks.
  encoders_.reset();
  checkpoint_ = whole_files().checkpoint();
  whole_ = std::make_shared<WholeModel>(*checkpoint_, device());
  return *whole_;
}

Device RunModel::beside_whole(const std::vector<Index>& runs, const Device& on) const {
  Device left = WholeModel::beside(architecture(), on);
  for (const Index run : runs) {
    const PassMember needs = pass_member(find(run)->dictionary, on);
    left.budget = left.budget.less(needs.held_bytes, needs.name);
  }
  return left;
}

std::shared_ptr<const Dictionary> RunModel::dictionary(Index run) {
  const Member& member = *find(run);
  require_steerable(member.dictionary);
  const Index place = &member - members_.data();
  const auto encoded = std::ranges::find(encoded_members_, place);
  if (encoders_ && encoded != encoded_members_.end()) return encoders_->at(encoded - encoded_members_.begin());
  encoders_.reset();
  if (!last_dictionary_.second || last_dictionary_.first != run) {
    last_dictionary_ = {};
    last_dictionary_ = {run, load({{place}, {beside_whole({run}, device())}})->at(0)};
  }
  return last_dictionary_.second;
}

Steering RunModel::steering(Index run, std::vector<Index> features, const std::vector<float>& units) {
  const Device& on = whole().device;
  return {Sites(*checkpoint_, find(run)->dictionary.recipe, on), dictionary(run), std::move(features), units, on};
}

Index RunModel::held_bytes() const {
  Index bytes = whole_ ? device_.value().budget.bytes - whole_->device.budget.bytes : 0;
  for (const Member& member : members_) {
    if (encoders_ || (last_dictionary_.second && last_dictionary_.first == member.run))
      bytes += pass_member(member.dictionary, device_.value()).held_bytes;
  }
  if (encoders_ && !whole_) bytes += Transformer::weight_bytes(architecture(), blocks_to_hooks(), device_.value());
  return bytes;
}

void RunModel::unload() {
  encoders_.reset();
  last_dictionary_ = {};
  whole_.reset();
}

void require_steerable(const PretrainedDictionary& dictionary) {
  if (dictionary.config.is_cross_layer)
    bad_input(
        "{} is part of a cross-layer transcoder, whose features write to many layers. Use `attribute --intervene`",
        dictionary.resolved.name);
}

void for_each_batch(const Ragged<TokenId>& rows, Index tokens,
                    const std::function<void(const Ragged<TokenId>&)>& visit) {
  for (Index next = 0; next < rows.rows();) {
    if (stop_requested()) throw Stopped();
    Ragged<TokenId> batch;
    while (next < rows.rows() && batch.total() < tokens) batch.push_back(rows[next++]);
    visit(batch);
  }
}

}  // namespace mechgraph
