#include "report/features/atlas.hpp"

#include "features/results/duplicates.hpp"
#include "features/results/fingerprints.hpp"
#include "job/ranks/pieces.hpp"
#include "report/features/details.hpp"
#include "report/features/indexes.hpp"
#include "report/features/maps.hpp"
#include "report/site/json_text.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

constexpr Index duplicates_shown = 1000;

std::string atlas_fingerprint(const RunReader& run) {
  const Json inputs{Report::fingerprint(), run.hides_text, stored_fingerprints(run.folder, run.settings.kernel.types)};
  return fingerprint_of(inputs.dump(), {});
}

/// Collective. None if the activations are missing, since a run is often copied off a cluster without them.
std::optional<Activations> open_activations(const Communicator& comm, const RunReader& run) {
  std::string cause = fmt::format("{} no longer holds the activations of these graphs", run.activations().string());
  try {
    Activations activations(comm, run.activations());
    if (run.settings.graphs_fingerprint(activations.fingerprint()) == run.graphs.fingerprint()) return activations;
  } catch (const AgreedError& error) {
    cause = error.what();
  }
  if (comm.from_root([&] { return !has_contexts(run.folder.report()); })) warn("the report has no contexts: " + cause);
  return std::nullopt;
}

/// Each pair is two rows, and the three figures of their likeness.
Json duplicate_data(const RunReader& run) {
  Json pairs = Json::array();
  for (const auto& [a, b, likeness] : closest_pairs(run, run.map(run.main_kernel()), Closeness::mean, duplicates_shown))
    pairs.push_back(
        {a, b, {rounded(likeness.role_similarity), rounded(likeness.correlation), rounded(likeness.decoder_cosine)}});
  return pairs;
}

/// Collective. The maps show the families' names, and so are drawn again when one changes.
void write_maps(Output& out, const Path& folder, const RunReader& run) {
  const Communicator& comm = out.comm();
  std::optional<ReportFiles> files;
  std::string fingerprint;
  const bool is_done = comm.from_root([&] {
    fingerprint = fingerprint_of(atlas_fingerprint(run) + Json(run.given_names.families()).dump(), {});
    return files.emplace(out.files(), folder, "maps").are_from(fingerprint);
  });
  if (is_done) return;
  const std::vector<std::string>& kernels = run.settings.kernel.types;
  const std::vector<Json> views = spread_pieces(
      comm, "report's maps", std::ssize(kernels), [&](Index i) { return kernels[i]; },
      [&](Index /*piece*/, const std::string& kernel) { return Json(map_view(run, kernel)); });
  comm.on_root([&] {
    files.value().start();
    for (const Json& view : views) {
      for (const auto& [name, text] : view.items()) files.value().write(name, text.get_ref<const std::string&>());
    }
    files.value().finish(fingerprint);
  });
}

/// Collective.
void write_features(Output& out, const Path& folder, const RunReader& run) {
  const Communicator& comm = out.comm();
  std::optional<ReportFiles> files;
  const std::string fingerprint = comm.from_root([&] {
    files.emplace(out.files(), folder, "atlas");
    return atlas_fingerprint(run);
  });
  const auto is_from = [&](const std::string& wanted) {
    return comm.from_root([&] { return files.value().are_from(wanted); });
  };
  if (is_from(fingerprint)) return;
  const std::optional<Activations> activations = run.hides_text ? std::nullopt : open_activations(comm, run);
  const std::string outcome = activations || run.hides_text ? fingerprint : fingerprint + " without activations";
  if (is_from(outcome)) return;
  comm.on_root([&] { files.value().start(); });
  const WrittenDetails details = write_details(out, folder, run, activations);
  comm.on_root([&] {
    for (const std::string& file : details.files) files.value().adopt(file);
    write_indexes(run, details.text, files.value());
    files.value().write_data("duplicates", duplicate_data(run));
    files.value().finish(outcome);
  });
}

}  // namespace

void write_atlas(Output& out, const Path& folder, const RunReader& run) {
  write_features(out, folder, run);
  write_maps(out, folder, run);
}

}  // namespace mechgraph
