#include "features/studies/studies.hpp"

#include <fmt/ranges.h>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "io/hash.hpp"
#include "job/study.hpp"

namespace mechgraph {
namespace {

const std::map<std::string, ComputeStudy*> computations{
    {"baselines", compute_baselines}, {"grid", compute_grid},           {"cutoffs", compute_cutoffs},
    {"code", compute_code},           {"bootstrap", compute_bootstrap}, {"stability", compute_stability},
    {"labels", compute_labels}};

/// The names in their one spelling, whether spaces or commas part them.
std::vector<std::string> checked_names(const std::vector<std::string>& operands) {
  std::vector<std::string> known = study_names();
  known.emplace_back("all");
  std::vector<std::string> names;
  for (const std::string& operand : operands) {
    for (const std::string_view word : split(operand, ',')) {
      if (trim(word).empty()) continue;
      names.push_back(canonical_name(trim(word)));
      if (std::ranges::count(known, names.back()) > 0) continue;
      bad_input("there is no study \"{}\".{} They are {}", word, suggestion(names.back(), known),
                fmt::join(known, ", "));
    }
  }
  if (names.empty()) bad_input("no study is named. They are {}", fmt::join(known, ", "));
  return names;
}

/// Collective. What the study `labels` depends on beside the run: its field, and the content of its files.
std::string with_word_labels(const std::string& fingerprint, const StudiedRun& studied) {
  return studied.comm.from_root([&] {
    std::string inputs =
        fmt::format("{} {} {}", fingerprint, studied.settings.label_field, studied.settings.treebanks.empty());
    for (const Path& file : treebanks_of(studied)) inputs += sha256_of_file(file);
    return fingerprint_of(inputs, {});
  });
}

}  // namespace

void check_studies(const Path& run, const std::vector<std::string>& names) {
  checked_names(names);
  const RunReader finished(run);
}

StudyResults run_studies(Output& out, const std::vector<std::string>& names, const StudySettings& settings,
                         const DeviceMaker& device) {
  const Communicator& comm = out.comm();
  const std::vector<std::string> wanted = comm.agreed([&] { return checked_names(names); });
  StudiedRun studied(out, settings);
  const std::string fingerprint = study_fingerprint(studied.run, settings);
  const bool wants_all = std::ranges::count(wanted, "all") > 0;
  StudyResults results;
  for (const std::string& name : study_names()) {
    const bool is_named = std::ranges::count(wanted, name) > 0;
    if (!is_named && !wants_all) continue;
    // Few runs have labels on their words, so `all` does not record that they are missing.
    if (name == "labels" && !is_named && comm.agreed([&] { return treebanks_of(studied).empty(); })) continue;
    const auto compute = [&] {
      StudyHeader header{.run = studied.run.fingerprint(), .features = studied.run.graphs.size()};
      Json result = computations.at(name)(studied, header, device);
      if (is_named && header.skipped)
        throw AgreedError(fmt::format("this run cannot have the study {}: {}", name, *header.skipped));
      result.update(header);
      return result;
    };
    const Path file = studied.run.folder.studies() / (name + ".json");
    const auto document = [&](const Json& result) { return study_document(name, result, file); };
    results.json[name] =
        ensure_study(out, {name, RunFolder{}.studies(), "mechgraph.study",
                           name == "labels" ? with_word_labels(fingerprint, studied) : fingerprint, compute, document});
    results.document.append(document(results.json[name]));
  }
  return results;
}

}  // namespace mechgraph
