#include "features/results/run_reader.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "base/strings.hpp"
#include "features/kernels/map_file.hpp"
#include "features/profiles/group_names.hpp"
#include "features/results/fingerprints.hpp"
#include "io/json_parser.hpp"
#include "io/set_file.hpp"
#include "job/migrate/features.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

RunFolder checked_folder(const Path& root) {
  const RunFolder folder{root};
  if (!std::filesystem::is_directory(root)) bad_input("there is no run folder {}", root.string());
  if (const std::vector<SetMember> members = read_set(root, run_set_format); !members.empty()) {
    bad_input("{} is a set of runs, and this takes one of them, such as {}", root.string(),
              (root / members.front().name).string());
  }
  if (folder.summary_format() != run_format) {
    bad_input("{} is not a finished run: it has no summary.json of `mechgraph run`", root.string());
  }
  if (!read_json(folder.summary()).contains("kernels")) {
    bad_input("{} has no maps yet. `mechgraph run` makes them", root.string());
  }
  return {root};
}

RunSettings checked_settings(const RunFolder& folder, const RunSummary& summary) {
  RunSettings settings = RunSettings::read(folder.config());
  require_own_files(folder, summary, settings);
  return settings;
}

std::string text_needed(const RunReader& run, Index feature) {
  const Index count = std::max<Index>(run.profiles.value().read(feature).count, 1);
  const GraphSettings& graph = run.settings.graph;
  const double needed = (graph.least_events() + 1) / std::max(1 - graph.percentile / 100, 0.01);
  const Index tokens = run.summary.tokens;
  return fmt::format("It fires on {} of {} tokens, and needs a text of about {}. Or lower --graph.min-events",
                     with_commas(count), with_commas(tokens), with_commas(std::llround(tokens * needed / count)));
}

}  // namespace

std::vector<std::string> run_names(const Path& folder) {
  const std::vector<SetMember> members = read_set(folder, run_set_format);
  return members.empty() ? std::vector<std::string>(1) : column(members, &SetMember::name);
}

Path member_folder(const Path& folder, const std::string& name) {
  return name.empty() ? folder : folder / name;
}

DictionaryMap read_named_map(const RunFolder& folder, const std::string& kernel, const GraphFile& graphs) {
  DictionaryMap map = read_map(folder.map(kernel), graphs);
  upgrade_family_names(Hdf5Reader(folder.map(kernel), map_format), map.families.names, [&] {
    const std::optional<SourceFile> sources = SourceFile::open(folder.sources());
    return file_labels(sources ? sources->table() : LabelTable());
  });
  return map;
}

RunReader::RunReader(const Path& root)
    : folder(checked_folder(root)),
      summary(read_result<RunSummary>(folder.summary())),
      settings(checked_settings(folder, summary)),
      graphs(folder.graphs()),
      feature_ids(graphs.feature_ids()),
      vocabulary(graphs.vocabulary()),
      given_names(folder, summary),
      descriptions(folder, summary.dictionary_identity()),
      profiles(ProfileFile::open(folder.profiles())),
      sources(SourceFile::open(folder.sources())),
      motifs(MotifFile::open(folder.motifs())),
      high_norm_shares(high_norm_shares_of(profiles, graphs.dictionary_size())) {}

void RunReader::hide_text() {
  hides_text = true;
  sources.reset();
  descriptions.hide_text();
  names_.reset();
  if (profiles) profiles->hide_text();
}

void RunReader::use_explanations(const Explanations& imported) {
  descriptions = Descriptions(folder, imported);
  if (hides_text) descriptions.hide_text();
  names_.reset();
}

const OwnNames& RunReader::names() const {
  return names_ ? *names_ : names_.emplace(given_names, descriptions, high_norm_shares, motifs);
}

std::vector<std::string> RunReader::name_groups(const Labels& groups, const std::vector<GroupMotif>& own_motifs) const {
  if (!profiles)
    return own_motifs.empty() ? std::vector<std::string>(group_count(groups)) : column(own_motifs, &GroupMotif::name);
  if (own_motifs.empty())
    return name_by_words(feature_ids, groups, *profiles, label_table(), hides_text ? &vocabulary : nullptr);
  return name_by_motifs(feature_ids, groups, column(own_motifs, &GroupMotif::name), *profiles, label_table());
}

ActivationReader RunReader::read_activations() const {
  ActivationReader reader(activations());
  const Manifest& manifest = reader.manifest();
  // Parts from elsewhere have no checksum until all of them are read.
  const bool has_other_checksum =
      !manifest.fingerprint.empty() && manifest.total().checksum_text() != summary.activations_checksum;
  if (has_other_checksum || reader.tokens() != summary.tokens || manifest.d_sae != summary.d_sae)
    bad_input("{} no longer holds the activations of these graphs", activations().string());
  return reader;
}

std::string RunReader::how_to_add(std::string_view what) const {
  return fmt::format("This run has no {}. `mechgraph run --config {} --out {}` adds them, or says why it cannot", what,
                     folder.config().string(), folder.root.string());
}

const LabelTable& RunReader::label_table() const {
  static const LabelTable none;
  return sources ? sources->table() : none;
}

RunReader RunReader::open(const Path& root, Output& out) {
  out.comm().on_root([&] { checked_folder(root); });
  out.open({RunFolder{root}.graphs()});
  return out.comm().agreed([&] { return RunReader(root); });
}

std::string RunReader::fingerprint() const {
  RunSettings copy = settings;
  return fingerprint_of(graphs.fingerprint(), fingerprinted_run_options(copy.analysis_options()));
}

Index RunReader::row_of(Index feature) const {
  const auto found = std::ranges::lower_bound(feature_ids, feature);
  if (found != feature_ids.end() && *found == feature) return found - feature_ids.begin();
  const std::vector<Verdict> verdicts = graphs.verdicts();
  if (feature < 0 || feature >= std::ssize(verdicts)) {
    bad_input("there is no feature {}: the dictionary's go from 0 to {}", feature, verdicts.size() - 1);
  }
  const std::string& name = name_of(feature).text;
  bad_input("feature {}{} has no graph in {}: it is one of those {}. {}", feature,
            name.empty() ? "" : fmt::format(" ({})", name), folder.root.string(), verdict_phrase(verdicts[feature]),
            verdicts[feature] == Verdict::too_few_events && profiles ? text_needed(*this, feature)
                                                                     : "features.csv lists those that have one");
}

DictionaryMap RunReader::map(const std::string& kernel) const {
  if (!has_map(kernel)) {
    bad_input("{} has no {} map, only {}. Run it again with --kernel.type {}", folder.root.string(), kernel,
              fmt::join(settings.kernel.types, ", "), kernel);
  }
  DictionaryMap map = read_named_map(folder, kernel, graphs);
  if (hides_text && profiles) map.families.names = name_groups(map.families.labels, map.families.motifs);
  if (kernel == main_kernel()) given_names.apply(map.families);
  return map;
}

}  // namespace mechgraph
