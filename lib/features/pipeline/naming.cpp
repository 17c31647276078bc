#include "features/pipeline/naming.hpp"

#include "features/motifs/fitting.hpp"
#include "features/motifs/wording.hpp"
#include "features/pipeline/origin.hpp"
#include "features/profiles/group_names.hpp"

namespace mechgraph {
namespace {

MotifTargets each_feature(const ProfileFile& profiles, Index d_sae) {
  MotifTargets targets{.counts = profiles.counts({0, d_sae})};
  for (std::int32_t feature = 0; feature < d_sae; ++feature) {
    targets.of_feature.values.push_back({feature, 1});
    targets.of_feature.end_row();
  }
  return targets;
}

/// The groups of each grouping in turn. A member's activation is divided by its highest, so that each counts alike.
MotifTargets each_group(const ProfileFile& profiles, Index d_sae, const std::vector<FeatureId>& features,
                        const std::vector<Labels>& groupings) {
  const std::vector<Index> counts = profiles.counts({0, d_sae});
  const std::vector<float> highest = profiles.highest({0, d_sae});
  MotifTargets targets;
  std::vector<std::int32_t> firsts;
  for (const Labels& groups : groupings) {
    firsts.push_back(static_cast<std::int32_t>(targets.counts.size()));
    targets.counts.resize(targets.counts.size() + group_count(groups));
  }
  for (Index feature = 0, row = 0; feature < d_sae; ++feature) {
    const bool is_mapped = row < std::ssize(features) && features[row] == feature;
    for (std::size_t i = 0; is_mapped && i < groupings.size(); ++i) {
      if (groupings[i][row] == unassigned || counts[feature] == 0) continue;
      targets.of_feature.values.push_back({firsts[i] + groupings[i][row], 1 / highest[feature]});
      targets.counts[firsts[i] + groupings[i][row]] += counts[feature];
    }
    targets.of_feature.end_row();
    row += is_mapped ? 1 : 0;
  }
  return targets;
}

/// Collective. From each rank's block of them.
std::vector<GroupMotif> gathered(const Communicator& comm, const std::vector<ScoredMotif>& mine,
                                 const Vocabulary& vocabulary) {
  Ragged<char> texts;
  for (const ScoredMotif& each : mine) {
    texts.push_back(each.name);
    texts.push_back(each.holds() ? in_words(each.motif, vocabulary) : "");
  }
  texts = comm.all_gather(texts);
  const std::vector<float> scores = comm.all_gather(column(mine, &ScoredMotif::score));
  const std::vector<float> name_scores = comm.all_gather(column(mine, &ScoredMotif::name_score));
  const auto text = [&](Index row) { return std::string(texts[row].begin(), texts[row].end()); };
  std::vector<GroupMotif> all;
  all.reserve(scores.size());
  for (Index i = 0; i < std::ssize(scores); ++i)
    all.push_back({text(2 * i), text(2 * i + 1), name_scores[i], scores[i]});
  return all;
}

}  // namespace

StoredTokenizer Naming::find_tokenizer() const try {
  const ModelSettings model = with_origin(*settings_).model;
  if (model.name.empty()) return {};
  HubSettings hub = HubSettings::from_environment();
  hub.offline = true;
  return load_tokenizer(model, activations_->vocabulary(), hub);
} catch (const InputError&) {
  // Activations can be analysed far from their model. `probe --motifs` then asks for it.
  return {};
}

Stage Naming::motifs() const {
  const RunFolder names;
  const std::string fingerprint = settings_->motifs_fingerprint(activations_->fingerprint());
  const auto make = [this, fingerprint](const Target& target) {
    const MotifText text(comm_, *activations_, settings_->seed);
    const MotifTargets targets =
        comm_.agreed([&] { return each_feature(ProfileFile(folder_.profiles()), activations_->manifest().d_sae); });
    const std::vector<ScoredMotif> mine = fit_motifs(comm_, *activations_, text, targets, settings_->motif);
    StoredTokenizer tokenizer;
    comm_.on_root([&] { tokenizer = find_tokenizer(); });
    write_motifs(comm_, target, mine, text.lexicon().alike(), tokenizer, fingerprint);
  };
  return {"motifs",
          names.motifs(),
          fingerprint,
          {names.summary(), names.report_page(), names.features(), names.families()},
          make};
}

NamingFiles Naming::name_sources() const {
  return {ProfileFile(folder_.profiles()).fingerprint(), MotifFile(folder_.motifs()).fingerprint()};
}

void Naming::write_named(const Target& target, DictionaryMap map, const std::string& fingerprint) const {
  comm_.broadcast(map.feature_ids);
  comm_.broadcast(map.families.labels);
  comm_.broadcast(map.clusters);
  const ProfileFile profiles = comm_.agreed([&] { return ProfileFile(folder_.profiles()); });
  const MotifTargets targets = comm_.agreed([&] {
    return each_group(profiles, activations_->manifest().d_sae, map.feature_ids, {map.families.labels, map.clusters});
  });
  const MotifText text(comm_, *activations_, settings_->seed, comm_.agreed([&] {
    return MotifFile(folder_.motifs()).alike(std::ssize(activations_->token_counts()));
  }));
  const std::vector<GroupMotif> motifs =
      gathered(comm_, fit_motifs(comm_, *activations_, text, targets, settings_->motif), text.vocabulary());
  comm_.on_root([&] {
    const std::optional<SourceFile> sources = SourceFile::open(folder_.sources());
    const auto names_of = [&](const Labels& groups, const std::vector<GroupMotif>& own) {
      return name_by_motifs(map.feature_ids, groups, column(own, &GroupMotif::name), profiles,
                            sources ? sources->table() : LabelTable());
    };
    map.families.motifs.assign(motifs.begin(), motifs.begin() + map.families.size());
    map.families.names = names_of(map.families.labels, map.families.motifs);
    map.cluster_motifs.assign(motifs.begin() + map.families.size(), motifs.end());
    write_map(target, map, fingerprint, name_sources());
  });
}

void Naming::rename(const std::string& kernel, const GraphFile& graphs) const {
  const Path name = RunFolder{}.map(kernel);
  DictionaryMap map;
  const std::string fingerprint = comm_.from_root([&]() -> std::string {
    const Hdf5Reader file(folder_.map(kernel), map_format);
    if (NamingFiles::of(file) == name_sources()) return "";
    map = read_map(file.path(), graphs);
    if (file.has("kernel")) map.kernel = file.read<float>("kernel");
    map.reasons = read_reasons(file.path(), {0, graphs.size()});
    return file.text_attribute("fingerprint").value_or("");
  });
  if (!fingerprint.empty()) write_named(out_->target(name, fingerprint), std::move(map), fingerprint);
}

}  // namespace mechgraph
