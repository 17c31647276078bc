#include "job/migrate/recognition.hpp"

#include <algorithm>
#include <optional>
#include <regex>

#include "base/files.hpp"
#include "base/json.hpp"
#include "io/formats.hpp"
#include "io/json_parser.hpp"
#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// The file names in this class stay, whatever later releases call the files.
class Recognizer {
 public:
  explicit Recognizer(Path folder) : folder_(std::move(folder)) {}

  /// Each returns whether it has found any. A `prefix` is empty, or ends in a slash.
  bool find_run(const std::string& prefix);
  bool find_dictionary();
  bool find_circuits();
  bool find_circuit_studies();
  bool find_sweep();
  bool find_attribution_graphs();
  /// Finds the sums of `circuit features`, `patch` and `explain`, and of the study of features. Returns the format of a
  /// folder that has no summary yet.
  std::string find_sums();
  /// Returns the set's format.
  std::string find_set();
  /// The tables of `contrast` and `evaluate`.
  void find_findings();
  void find_report(const std::string& prefix);
  void find_job_files();
  std::string find_summary(const std::string& prefix);

  /// Empty unless the file is a JSON object.
  Json object_in(const std::string& name) const;

  std::map<std::string, std::string> found;

 private:
  std::vector<std::string> names_like(const std::string& prefix, const char* pattern) const;
  std::string start_of(const std::string& name) const;
  bool add_if(bool is_ours, const std::string& name, const std::string& fingerprint = "");
  bool add_if_it_starts(const std::string& name, const std::string& start) {
    return add_if(start_of(name).starts_with(start), name);
  }
  /// A table that has gained a column is the user's. `header` is a regular expression.
  bool add_table(const std::string& name, const char* header);
  bool add_json(const std::string& name, const char* format);
  /// `otherwise` stands in for a fingerprint that the file does not store.
  bool add_hdf5(const std::string& name, const char* format, const std::string& otherwise = "");
  bool add_study(const std::string& name, const char* format);
  /// Adds files whose names end in the first 12 digits of their fingerprint.
  bool add_named_by_fingerprint(const std::string& prefix, const char* pattern);

  Path folder_;
};

std::string text_in(const Json& object, const char* pointer) {
  const Json::json_pointer place(pointer);
  return object.contains(place) && object[place].is_string() ? object[place].get<std::string>() : "";
}

std::vector<std::string> Recognizer::names_like(const std::string& prefix, const char* pattern) const {
  std::vector<std::string> names;
  std::optional<std::regex> expression;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / prefix, absent)) {
    if (!expression) expression.emplace(pattern);
    const std::string name = entry.path().filename();
    if (std::regex_match(name, *expression)) names.push_back(prefix + name);
  }
  return names;
}

std::string Recognizer::start_of(const std::string& name) const {
  std::error_code absent;
  if (!fs::is_regular_file(folder_ / name, absent)) return "";
  std::string start(4096, '\0');
  start.resize(std::ifstream(folder_ / name).read(start.data(), std::ssize(start)).gcount());
  return start;
}

Json Recognizer::object_in(const std::string& name) const try {
  return start_of(name).starts_with('{') ? parse_json(read_file(folder_ / name, 1 << 28), name) : Json::object();
} catch (const InputError&) {
  return Json::object();
}

bool Recognizer::add_if(bool is_ours, const std::string& name, const std::string& fingerprint) {
  std::error_code absent;
  if (!is_ours || !fs::is_regular_file(folder_ / name, absent)) return false;
  found[name] = fingerprint;
  return true;
}

bool Recognizer::add_hdf5(const std::string& name, const char* format, const std::string& otherwise) try {
  if (start_of(name).empty()) return false;
  const std::string fingerprint = Hdf5Reader(folder_ / name, format).text_attribute("fingerprint").value_or(otherwise);
  return add_if(!fingerprint.empty(), name, fingerprint);
} catch (const InputError&) {
  return false;
}

bool Recognizer::add_table(const std::string& name, const char* header) {
  const std::string start = start_of(name);
  return !start.empty() &&
         add_if(std::regex_match(start.substr(0, start.find_first_of("\r\n")), std::regex(header)), name);
}

bool Recognizer::add_json(const std::string& name, const char* format) {
  const Json result = object_in(name);
  const bool is_whole = !result.contains("skipped") && !result.contains("omitted");
  return add_if(text_in(result, "/format") == format, name, is_whole ? text_in(result, "/fingerprint") : "");
}

bool Recognizer::add_study(const std::string& name, const char* format) {
  if (!add_json(name, format)) return false;
  add_if_it_starts(Path(name).replace_extension(".md"), "## " + Path(name).stem().string() + "\n");
  return true;
}

bool Recognizer::add_named_by_fingerprint(const std::string& prefix, const char* pattern) {
  bool any = false;
  for (const std::string& name : names_like(prefix, pattern))
    any |= add_if(true, name, name.substr(name.rfind('.') - 12, 12));
  return any;
}

std::string Recognizer::find_summary(const std::string& prefix) {
  const Json summary = object_in(prefix + "summary.json");
  const std::string format = text_in(summary, "/format");
  return add_if(format.starts_with("mechgraph."), prefix + "summary.json", text_in(summary, "/fingerprint")) ? format
                                                                                                             : "";
}

bool Recognizer::find_run(const std::string& prefix) {
  const std::string parts = prefix + "activations/";
  bool collected = add_json(parts + "manifest.json", "mechgraph.activations");
  const std::string of_manifest = collected ? found[parts + "manifest.json"] : "";
  for (const std::string& part : names_like(parts, R"(part-\d{5,}\.h5)"))
    collected |= add_hdf5(part, "mechgraph.activations");
  add_if(collected, parts + "vocabulary.json", of_manifest);
  bool any = add_hdf5(prefix + "graphs.h5", "mechgraph.graphs") || collected;
  for (const std::string kind : {"sources", "profiles", "motifs", "logits", "neighbors"})
    add_hdf5(prefix + kind + ".h5", ("mechgraph." + kind).c_str());
  add_json(prefix + "names.json", "mechgraph.names");
  const char* const maps =
      R"((role|decoder|histogram|cooccurrence|jaccard|wl-(binned|no-edges|shuffled|triangular|directed|subtree))\.h5)";
  for (const std::string& map : names_like(prefix + "maps/", maps)) any |= add_hdf5(map, "mechgraph.map");
  if (find_summary(prefix) != run_format && !any) return false;

  add_if_it_starts(prefix + "config.ini", "# Repeat this run with: mechgraph run");
  add_table(
      prefix + "features.csv",
      R"(feature,fraction,events,token_type,tokens,family,family_name,membership(,name,name_score,motif,motif_items,motif_score,name_source,name_llm)?(,[\w-]+\.(cluster|pc\d+))+)");
  add_table(prefix + "families.csv", "family,name,size,stability,members(,name_score,motif,motif_score)?");
  add_json(prefix + "explanations.json", "mechgraph.explanations");
  add_json(prefix + "descriptions.json", "mechgraph.descriptions");
  for (const std::string& study :
       names_like(prefix + "studies/", R"((baselines|grid|cutoffs|code|bootstrap|stability|labels)\.json)"))
    add_study(study, "mechgraph.study");
  for (const char* corpus : {"studies/python/", "studies/treebank/"}) {
    if (prefix.empty()) find_run(corpus);
  }
  return true;
}

bool Recognizer::find_dictionary() {
  const std::string fingerprint = text_in(object_in("cfg.json"), "/metadata/mechgraph/fingerprint");
  const bool is_training = add_named_by_fingerprint("", R"(checkpoint-[0-9a-f]{12}\.safetensors)");
  if (!add_if(!fingerprint.empty(), "cfg.json", fingerprint) && !is_training) return false;
  add_if(!fingerprint.empty(), "sae_weights.safetensors", fingerprint);
  add_if(!fingerprint.empty(), "trained_rows.bin", fingerprint);
  add_if_it_starts("config.ini", "# Repeat this training with: mechgraph train");
  return true;
}

bool Recognizer::find_circuits() {
  bool any = add_named_by_fingerprint("", R"(checkpoint-\d{2,3}-[0-9a-f]{12}\.safetensors)");
  for (const std::string& name : names_like("", R"(circuit-\d{2,3}\.json)")) {
    const std::string fingerprint = text_in(object_in(name), "/mechgraph/fingerprint");
    any |= add_if(!fingerprint.empty(), name, fingerprint);
  }
  const std::regex config(R"(^(# Repeat this search with|runs = \d+\nrepel = \w+\nrename = ))");
  add_if(any && std::regex_search(start_of("config.ini"), config), "config.ini");
  return any;
}

bool Recognizer::find_circuit_studies() {
  for (const std::string& name : names_like("pieces/", R"([\w.-]+\.json)"))
    add_json(name, "mechgraph.circuit-study-piece");
  bool any = add_named_by_fingerprint("pieces/", R"((core|uniqueness|linearity-\w+|.*_eap-\w+)-[0-9a-f]{12}\.json)");
  for (const std::string& name :
       names_like("", R"((pairs|many|acdc-order|eap-names|pruning-loss|core|linearity|uniqueness|features)\.json)")) {
    any |= add_study(name, "mechgraph.circuit-study");
  }
  add_if(std::ranges::any_of(found, [](const auto& file) { return file.first.starts_with("pieces/core"); }),
         "core.txt");
  return any;
}

bool Recognizer::find_sweep() {
  const Json task = object_in("task.json");
  add_if(task.contains("state") && task.contains("error") && task.contains("fingerprint"), "task.json");
  add_if_it_starts("sweep.csv", "point,state,");
  return add_if_it_starts("sweep.ini", "# Repeat this sweep with: mechgraph sweep");
}

bool Recognizer::find_attribution_graphs() {
  bool any = false;
  for (const std::string& matrix : names_like("", R"(.*-[0-9a-f]{10}\.h5)")) {
    if (!add_hdf5(matrix, "mechgraph.attribution")) continue;
    any = true;
    const std::string slug = Path(matrix).stem();
    if (add_json(slug + ".groups.json", "mechgraph.attribution-groups") && found[slug + ".groups.json"].empty())
      found[slug + ".groups.json"] = found[matrix];
    for (const char* ending : {".json", ".neuronpedia.json"})
      add_if(start_of(slug + ending).starts_with('{'), slug + ending, found[matrix]);
  }
  if (!any) return false;
  add_if(object_in("graph-metadata.json").contains("graphs"), "graph-metadata.json");
  for (const std::string& name : names_like("features/", R"(\d+\.json)"))
    add_if(start_of(name).starts_with('{'), name, text_in(object_in(name), "/fingerprint"));
  add_if_it_starts("config.ini", "# Repeat this job with: mechgraph attribute");
  return true;
}

std::string Recognizer::find_sums() {
  // In format version 1 only the summary stores the fingerprint.
  const std::string of_summary = text_in(object_in("summary.json"), "/fingerprint");
  for (const std::string& name : names_like("pieces/", R"([\w-]+\.h5)")) add_hdf5(name, "mechgraph.sums", of_summary);
  if (add_if_it_starts("config.ini", "# Repeat this measurement with: mechgraph circuit features")) {
    add_table("effects.csv", "dictionary,feature,effect,family,name(,true_effect)?");
    add_table("families.csv", "dictionary,family,effect,name(,true_effect)?");
    return effects_format;
  }
  if (add_if_it_starts("config.ini", "# Repeat this measurement with: mechgraph circuit patch")) {
    add_table("patching.csv", "site,layer,position,token,node,share,error");
    return patching_format;
  }
  if (!add_if_it_starts("config.ini", "# Repeat this explanation with: mechgraph circuit explain")) return "";
  add_table("edges.csv", "circuit,edge,score,features,error,bias");
  add_table("profiles.csv", "circuit,dictionary,feature,effect,family,name");
  for (const std::string& name : names_like("", R"(terms-\d+\.h5)")) add_hdf5(name, "mechgraph.edge-terms", of_summary);
  for (const std::string& name : names_like("", R"(explained-\d+\.json)"))
    add_if(object_in(name).contains("edges"), name, text_in(object_in(name), "/fingerprint"));
  return explained_format;
}

std::string Recognizer::find_set() {
  std::string format = text_in(object_in("set.json"), "/format");
  if (!add_if(format == run_set_format || format == dictionary_set_format, "set.json")) return "";
  add_if_it_starts("config.ini", "# Repeat this ");
  add_json("comparisons/lineage.json", "mechgraph.lineage");
  add_table("comparisons/lineage.csv", "run,hook,family,name,size,origin,fate,next");
  for (const std::string& name : names_like("comparisons/", R"(\d+-to-\d+(\.families)?\.csv)"))
    add_table(name,
              "(feature|family),match,similarity,mutual,p_value,relation,parts,(correlation|size,members_following),"
              "name,match_name");
  return format;
}

void Recognizer::find_findings() {
  const std::string columns =
      ",share,share_against,odds_ratio,q,name,odds_low,odds_high,(strong_\\w+,){5}by_strong,p,rate,rate_against,words";
  add_table("contrast.csv", ("feature" + columns).c_str());
  add_table("families.csv", ("family" + columns).c_str());
  add_table("probes.csv", "task,probe,source,k,auc,error,auc_with_copies,features,name");
}

void Recognizer::find_report(const std::string& prefix) {
  for (const char* list : {"assets/pages.json", "assets/atlas.json", "assets/maps.json"}) {
    const Json record = object_in(prefix + list);
    const Json files = record.value("files", Json());
    if (!add_if(files.is_array() && record.contains("fingerprint"), prefix + list)) continue;
    for (const Json& file : files) {
      if (file.is_string()) add_if(stays_inside(file.get<std::string>()), prefix + file.get<std::string>());
    }
  }
}

void Recognizer::find_job_files() {
  const bool is_site = std::regex_search(start_of("site.sh"), std::regex(R"(^mpi=.*\nmax_requeues=\d+\n)"));
  add_if(is_site, "site.sh");
  add_if(is_site && start_of("job.sbatch").find("one mechgraph job") != std::string::npos, "job.sbatch");
}

}  // namespace

RecognizedFiles recognize_results(const Path& folder) {
  Recognizer files(folder);
  std::string format;
  for (const std::string& said : {files.find_summary(""), files.find_set(), files.find_sums()}) {
    if (format.empty()) format = said;
  }
  // Another library's dictionary holds no file of ours, but is no place for other results either.
  for (const auto& [is_there, name] :
       {std::pair{files.find_run(""), run_format},
        {files.find_dictionary() || files.object_in("cfg.json").contains("d_in"), dictionary_format},
        {files.find_circuits(), circuits_format},
        {files.find_circuit_studies(), circuit_studies_format},
        {files.find_attribution_graphs(), attributions_format},
        {files.find_sweep(), sweep_format}}) {
    if (is_there && format.empty()) format = name;
  }
  for (const char* prefix : {"", "report/"}) files.find_report(prefix);
  files.find_findings();
  files.find_job_files();
  return {format, std::move(files.found)};
}

void complete_ledger(Ledger& ledger, const Path& folder) {
  if (ledger.is_stored() && ledger.version == format_version) return;
  const RecognizedFiles found = recognize_results(folder);
  if (!ledger.is_stored()) ledger.format = found.format;
  for (const auto& [name, fingerprint] : found.fingerprints) {
    if (ledger.is_stored() && !ledger.entries.contains(name)) continue;
    if (std::string& recorded = ledger.entries[name].fingerprint; recorded.empty()) recorded = fingerprint;
  }
}

}  // namespace mechgraph
