#include "effects/pipeline/explain.hpp"

#include "circuits/results/circuit_set.hpp"
#include "dictionary_set/choice/used_dictionaries.hpp"
#include "effects/pipeline/summed_piece.hpp"
#include "io/csv.hpp"
#include "io/hash.hpp"
#include "io/ini.hpp"

namespace mechgraph {
namespace {

constexpr const char* edges_table = "edges.csv";
constexpr const char* profiles_table = "profiles.csv";

std::string details_file(Index circuit) {
  return fmt::format("explained-{:02}.json", circuit);
}

std::string terms_file(Index circuit) {
  return fmt::format("terms-{:02}.h5", circuit);
}

}  // namespace

Options ExplainSettings::options() {
  return join({{choice_option("within", within, {"auto", "circuit", "model"},
                              "score the edges in the circuit as it runs alone, or in the whole model; auto is the "
                              "circuit if the dictionaries fit it"),
                integer_option("steps", split.steps, 1, 1000, "points of integration"),
                flag_option("partial", split.is_partial,
                            "accept nodes without a dictionary, and count all that they write as error")},
               split.prompts.options("test, but all of a file that the circuit was not found on"),
               split.dictionaries.options(),
               split.given.options()});
}

ExplainedCircuits::ExplainedCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& files,
                                     ExplainSettings settings)
    : settings_(std::move(settings)),
      files_(files),
      circuits_(comm, device, files, settings_.split),
      within_(settings_.within == "model" ? Within::model : Within::circuit),
      fingerprint_(sha256(circuits_.fingerprint() + within_names[static_cast<std::size_t>(within_)])) {}

Index ExplainedCircuits::estimated_bytes() const {
  // The disk space for both the sums and the terms, if a third of a dictionary fires.
  constexpr Index bytes_per_feature = 8;
  Index bytes = 0;
  for (const Circuit& circuit : circuits_.given().circuits) {
    for (const Index edge : circuit.edges())
      bytes += bytes_per_feature * circuits_.terms_of(circuits_.graph().source_of(edge));
  }
  return bytes;
}

JobPlan ExplainedCircuits::plan(const Path& folder) const {
  ExplainSettings resolved = settings_;
  resolved.split.given.experiment = circuits_.given().experiment.settings();
  resolved.split.dictionaries = settings_.split.dictionaries.anchored();
  std::vector<std::string> tables{edges_table, profiles_table};
  std::vector<std::string> late{ResultFolder::summary_file, ResultFolder().report_page()};
  for (Index i = 0; i < std::ssize(files_); ++i) tables.insert(tables.end(), {details_file(i), terms_file(i)});
  late.insert(late.end(), tables.begin(), tables.end());
  // An earlier job may have had more circuits.
  for (Index i = std::ssize(files_); std::filesystem::exists(folder / details_file(i)); ++i)
    tables.push_back(details_file(i));
  return {.texts = circuits_.input_files(),
          .other_inputs = weight_folders(circuits_.dictionaries()),
          .config =
              format_config("explanation", "circuit explain FILE...", without_machine_options(resolved.options()), {}),
          .costly = {costly_sums("pieces/circuit-*", fingerprint_, tables),
                     costly_sums("terms-*.h5", fingerprint_, tables)},
          .late_files = late};
}

Explanation ExplainedCircuits::explain(Output& out, Index number, Prompts prompts, ExplainedCircuit& entry) {
  const std::string piece = fmt::format("circuit-{:02}", number);
  Explanation explanation(circuits_, number, within_);
  explanation.measure(out, piece, fingerprint_, prompts);
  entry = explanation.figures();
  const double inside = entry.explained_variance;
  if (settings_.within != "auto" || dictionary_fits(inside) || entry.dictionaries.empty()) return explanation;
  explanation = Explanation(circuits_, number, Within::model);
  explanation.measure(out, piece + "-in-model", fingerprint_, prompts);
  entry = explanation.figures();
  entry.rejected_explained_variance = inside;
  return explanation;
}

ExplainedResult ExplainedCircuits::run(Output& out) {
  out.start(plan(out.folder()));
  const Communicator& comm = out.comm();
  FeatureNames names = comm.agreed([&] { return circuits_.dictionaries().read_names(); });
  ExplainedResult result;
  const std::vector<Prompt> prompts = circuits_.prompts(result, out.folder());
  result.fingerprint = fingerprint_;
  result.steps = circuits_.steps();
  result.shape = {circuits_.graph().shape()};
  result.dictionaries = used_dictionaries(circuits_.dictionaries(), names, out.folder());
  const std::vector<std::string> titles = circuit_names(files_);
  std::map<std::string, std::string> tables{{edges_table, csv_row(Explanation::edge_columns)},
                                            {profiles_table, "circuit," + csv_row(FeatureNames::feature_columns)}};
  // One at a time, since a circuit's sums have a place for every edge and feature.
  for (Index number = 0; number < std::ssize(files_); ++number) {
    ExplainedCircuit& entry = result.circuits.emplace_back();
    const Explanation explanation = explain(out, number, prompts, entry);
    result.within = number == 0 || result.within == entry.within ? entry.within : "mixed";
    entry.name = titles[number];
    entry.details = details_file(number);
    entry.terms = terms_file(number);
    const std::string& fingerprint = entry.fingerprint.emplace(
        fingerprint_ + "-" +
        sha256(Json{number, entry.within, column(result.dictionaries, &UsedDictionary::name)}.dump()).substr(0, 12));
    out.ensure({{.name = Path(entry.terms).stem(),
                 .file = entry.terms,
                 .fingerprint = fingerprint,
                 .dependents = ResultFolder::presentation(),
                 .make = [&](const Target& target) {
                   comm.on_root([&] { explanation.write_terms(target, fingerprint, names); });
                 }}});
    comm.on_root([&] {
      names.withhold(unfit_dictionaries(entry.dictionaries));
      static_cast<LargestTerms&>(entry) = explanation.profile(names);
      tables[edges_table] += explanation.edge_rows();
      tables[profiles_table] += explanation.profile_rows(names);
      Json details = explanation.details(names);
      details.update({{"format", circuit_details_format}, {"version", format_version}, {"fingerprint", fingerprint}});
      tables[entry.details] = format_json_line(details) + "\n";
    });
  }
  comm.on_root([&] { out.finish(result, tables); });
  return result;
}

}  // namespace mechgraph
