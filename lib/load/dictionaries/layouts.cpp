#include "load/dictionaries/layouts.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/saelens.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view formats =
    "cfg.json with sae_weights.safetensors (SAELens) or sae.safetensors (sparsify), params.npz or params.safetensors "
    "(Gemma Scope), config.json with ae.pt (dictionary_learning), hyperparams.json (Llama Scope), or config.yaml "
    "(circuit-tracer)";

/// The files that mark a folder as a dictionary. The last does so only beside a config.json.
const std::vector<std::string> marks{saelens_config_file,  "params.npz",       "ae.pt",
                                     "params.safetensors", "hyperparams.json", saelens_weights_file};

[[noreturn]] void refuse_folder(const Repository& repository, const Path& location) {
  std::vector<std::string> below;
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(repository.name(), error); entry != fs::end(entry);
       entry.increment(error)) {
    if (entry.depth() >= 3) entry.disable_recursion_pending();
    if (is_dictionary(*entry)) below.push_back(entry->path().lexically_relative(repository.name()));
  }
  std::ranges::sort(below, natural_less);
  below.resize(std::min<std::size_t>(below.size(), 5));
  bad_input(
      "{} is not a dictionary, which has {}. If it holds several, take all with a pattern such as '*', or choose one "
      "with --sae.subfolder{}{}{}",
      location.string(), formats, below.empty() ? ": a folder, or a file such as layer_3.safetensors" : ", such as ",
      fmt::join(below, " or "), repository.advice_if_offline());
}

}  // namespace

bool is_one_file_dictionary(const Path& file) {
  const std::string name = file.filename();
  if (!name.ends_with(".safetensors") && !name.ends_with(".pt") && !name.ends_with(".pth")) return false;
  return !find_in_name(name, R"((^(layer|W_enc)_\d+\.safetensors|^layer\d+\.sae\.pt|-SAE-l\d+\.pth?|_Hcat_z_.*\.pt)$)")
              .empty();
}

std::optional<Path> dictionary_marked_by(const Path& file) {
  if (is_one_file_dictionary(file)) return file;
  return std::ranges::count(marks, file.filename().string()) > 0 ? std::optional(file.parent_path()) : std::nullopt;
}

bool is_dictionary(const Path& place) {
  if (fs::is_regular_file(place)) return is_one_file_dictionary(place);
  return std::ranges::any_of(marks, [&](const std::string& name) {
    return fs::exists(place / name) && (name != marks.back() || fs::exists(place / "config.json"));
  });
}

bool is_known_dictionary(const Repository& repository, const Path& subfolder) {
  return std::ranges::any_of(marks, [&](const std::string& name) { return repository.is_here(subfolder / name); });
}

Path folder_of_file(const Path& file) {
  if (file.filename() == "final.safetensors" && file.parent_path().filename() == "checkpoints")
    return file.parent_path().parent_path();
  if (!dictionary_marked_by(file) && file.filename() != "config.json" && file.filename() != "sae.safetensors")
    bad_input("{} is not a dictionary, which is a folder that has {}", file.string(), formats);
  return file.parent_path();
}

DictionaryDescription read_dictionary(DictionaryFolder& folder, const std::string& file, const Repository& repository) {
  if (file.ends_with(".safetensors")) return read_circuit_tracer(folder, file);
  if (!file.empty()) return read_pickled_dictionary(folder, file);
  std::optional<Path> mark = folder.find(marks);
  if (mark && mark->filename() == marks.back()) mark = folder.find({"config.json"});
  if (!mark) refuse_folder(repository, folder.location());
  if (mark->extension() == ".npz") return read_gemma_scope(folder);
  if (mark->extension() == ".safetensors") return read_gemma_scope_2(folder);
  if (mark->extension() == ".pt") return read_dictionary_learning(folder);
  const Json json = read_json(*mark);
  const JsonFields config(json, *mark);
  if (mark->filename() == "hyperparams.json") return read_llama_scope(folder, config);
  if (mark->filename() == "config.json") return read_llama_scope_r1(folder, config);
  if (config.has("d_sae")) return read_saelens(folder, config);
  if (!config.has("d_in")) refuse_folder(repository, folder.location());
  return read_sparsify(folder, config);
}

}  // namespace mechgraph
