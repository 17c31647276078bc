#include "storage/run_folder.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/ini.hpp"
#include "base/json.hpp"
#include "storage/hdf5_reader.hpp"

namespace mechgraph {

namespace fs = std::filesystem;

std::string RunFolder::summary_format() const {
  if (!fs::exists(summary())) return "";
  const Json json = read_json(summary());
  return JsonFields(json, summary().string()).get<std::string>("format", "unknown");
}

void RunFolder::require_no_other_use(const std::string& format, bool force) const {
  if (force) return;
  if (fs::exists(root / "cfg.json") || (fs::exists(summary()) && summary_format() != format)) {
    bad_input("{} holds the results of another command. Choose another --out, or write there with --force",
              root.string());
  }
}

void RunFolder::remove_graphs() const {
  for (const Path& file : {summary(), report_page(), features(), families()}) fs::remove(file);
  for (const auto& [folder, extension] : {std::pair{maps(), ".h5"}, {studies(), ".json"}, {studies(), ".md"}}) {
    for (const Path& file : list_files(folder, extension)) fs::remove(file);
  }
  fs::remove(graphs());
}

void RunFolder::tidy() const {
  for (const Path& folder : {root, activations(), maps()}) remove_unfinished_files(folder);
}

std::string fingerprint_of(std::string_view inputs, const Options& options) {
  return Hasher().add(inputs).add("\n").add(format_ini(options)).finish();
}

bool is_up_to_date(const Path& file, const std::string& format, const std::string& fingerprint) {
  return fs::exists(file) && Hdf5Reader(file, format).text_attribute("fingerprint") == fingerprint;
}

}  // namespace mechgraph
