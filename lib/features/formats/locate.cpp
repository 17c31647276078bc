#include "features/formats/locate.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include "base/strings.hpp"
#include "features/formats/releases.hpp"
#include "io/json_parser.hpp"
#include "sources/tensor_files.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view formats =
    "cfg.json with sae_weights.safetensors (SAELens) or sae.safetensors (sparsify), params.npz (Gemma Scope), or "
    "config.json with ae.pt (dictionary_learning)";

/// The files that mark a folder as a dictionary.
const std::vector<std::string> marks{"cfg.json", "params.npz", "ae.pt"};

/// A file stands for its folder.
DictionarySettings normalized(DictionarySettings settings) {
  std::string& name = settings.name;
  std::string& subfolder = settings.subfolder;
  if (name.empty())
    bad_input("no dictionary is given. Use --sae.name with a hub id or a folder; `mechgraph train` makes one");
  if (fs::is_regular_file(name)) {
    const Path file = fs::absolute(name);
    if (!marks_a_dictionary(file) && file.filename() != "config.json" && file.filename() != "sae_weights.safetensors" &&
        file.filename() != "sae.safetensors") {
      bad_input("{} is not a dictionary, which is a folder that has {}", name, formats);
    }
    name = file.parent_path().string();
  }
  split_off_subfolder(name, subfolder);
  if (!fs::exists(name)) resolve_release(name, subfolder);

  if (!subfolder.empty() && !fs::exists(Path(name) / subfolder) && is_dictionary(name)) {
    bad_input("{} has no subfolder {}. It is a dictionary itself: to use that, leave out sae.subfolder", name,
              subfolder);
  }
  return settings;
}

[[noreturn]] void refuse_folder(const Repository& repository, const Path& location) {
  std::vector<std::string> below;
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(repository.name(), error); entry != fs::end(entry);
       entry.increment(error)) {
    if (entry.depth() >= 3) entry.disable_recursion_pending();
    if (entry->is_directory() && is_dictionary(*entry))
      below.push_back(entry->path().lexically_relative(repository.name()));
  }
  std::ranges::sort(below, natural_less);
  below.resize(std::min<std::size_t>(below.size(), 5));
  bad_input(
      "{} is not a dictionary, which has {}. If it holds several, take all with a pattern such as '*', or choose one "
      "with --sae.subfolder{}{}{}",
      location.string(), formats, below.empty() ? "" : ", such as ", fmt::join(below, " or "),
      repository.advice_if_offline());
}

DictionaryDescription read_folder(DictionaryFolder& folder, const Repository& repository) {
  const std::optional<Path> mark = folder.find(marks);
  if (!mark) refuse_folder(repository, folder.location());
  if (mark->extension() == ".npz") return read_gemma_scope(folder);
  if (mark->extension() == ".pt") return read_dictionary_learning(folder);
  const Json json = read_json(*mark);
  const JsonFields config(json, *mark);
  if (config.has("d_sae")) return read_saelens(folder, config);
  if (!config.has("d_in")) refuse_folder(repository, folder.location());
  return read_sparsify(folder, config);
}

void check_shapes(const DictionaryConfig& config, const StoredWeights& weights) {
  std::map<std::string, Shape> shapes = TensorFile(weights.file).shapes();
  const auto take = [&](const std::string& name, const Shape& shape) {
    if (!shapes.contains(name)) bad_input("{} has no tensor named {}", weights.file.string(), name);
    if (shapes[name] != shape && (name != weights.threshold || !shapes[name].empty())) {
      bad_input("{}: {} has the shape {}, but the config beside it implies {}", weights.file.string(), name,
                shapes[name], shape);
    }
    shapes.erase(name);
  };
  const Shape wide{config.d_in, config.d_sae};
  const Shape tall{config.d_sae, config.d_in};
  take(weights.encoder, weights.is_encoder_transposed ? tall : wide);
  take(weights.decoder, weights.is_decoder_transposed ? wide : tall);
  take(weights.decoder_bias, {config.d_in});
  for (const std::string& name : {weights.encoder_bias, weights.threshold, weights.gate_bias}) {
    if (!name.empty()) take(name, {config.d_sae});
  }
  if (!weights.gate_bias.empty()) take("r_mag", {config.d_sae});
  for (const char* name : StoredWeights::decoder_scales) {
    if (shapes.contains(name)) take(name, {config.d_sae});
  }
  for (const std::string& name : weights.unused) shapes.erase(name);
  if (!shapes.empty()) {
    bad_input("{} has a tensor {}, which its config does not account for", weights.file.string(),
              shapes.begin()->first);
  }
}

}  // namespace

void split_off_subfolder(std::string& name, std::string& subfolder) {
  if (const std::size_t first = name.find('/'); !fs::exists(name.substr(0, first)) && name.find_first_of("./~") != 0) {
    const std::size_t end = first == std::string::npos ? first : name.find('/', first + 1);
    if (end != std::string::npos) subfolder = name.substr(end) + "/" + subfolder;
    name = name.substr(0, end);
  }
  subfolder.erase(subfolder.find_last_not_of('/') + 1);
  subfolder.erase(0, subfolder.find_first_not_of('/'));
}

bool marks_a_dictionary(const Path& file) {
  return std::ranges::count(marks, file.filename().string()) > 0;
}

bool is_dictionary(const Path& folder) {
  return std::ranges::any_of(marks, [&](const std::string& name) { return fs::exists(folder / name); });
}

const Claim& DictionaryFiles::claim_of_model() const {
  return *std::find_if(claims.begin(), claims.end() - 1, [](const Claim& claim) { return !claim.model.empty(); });
}

const std::string& DictionaryFiles::model_name() const {
  if (claim_of_model().model.empty()) bad_input("the dictionary names no model. Give it with --model.name");
  return claim_of_model().model;
}

InputRecipe DictionaryFiles::fit_to(const Architecture& architecture) {
  if (!weights.input_scale) {
    bad_input(
        "{}: the dictionary was trained on scaled inputs, but its scaling factor is not in its folder. Give it with "
        "--sae.scale",
        origin);
  }
  if (architecture.rms_norm && claim_of(&InputSettings::center).input.center == true) {
    claims.insert(claims.begin() + 1, {"TransformerLens centres no model with RMS norms", {.center = false}});
  }
  if (claim_of(&InputSettings::context_size).input.context_size > architecture.max_positions) {
    claims.insert(claims.begin() + 1, {"the model's limit", {.context_size = architecture.max_positions}});
  }
  InputSettings input;
  for (const Claim& claim : claims) input = input.or_else(claim.input);
  if (config.d_in != architecture.d_model) {
    bad_input("the dictionary {} takes inputs of width {}, but the model {} has width {}", resolved.name, config.d_in,
              model_name(), architecture.d_model);
  }
  InputRecipe recipe = input.recipe(architecture);
  recipe.filter = filter;
  const auto is_read = [&](Index position) { return filter.positions.contains(position, recipe.context_size); };
  if (std::ranges::none_of(std::views::iota(Index{recipe.prepend_bos ? 1 : 0}, recipe.context_size), is_read)) {
    bad_input("{}: its seqpos_slice, {}, leaves no token of a context of {}. Raise --sae.context-size", origin,
              filter.positions.text(), recipe.context_size);
  }
  return recipe;
}

std::string DictionaryFiles::description() const {
  return fmt::format("{}{}{} ({} features, {}{})", resolved.name, resolved.subfolder.empty() ? "" : "/",
                     resolved.subfolder, with_commas(config.d_sae), config.kind_name(),
                     training.is_null() ? "" : ", made by mechgraph train");
}

DictionaryFiles locate_dictionary_files(const DictionarySettings& settings, const HubSettings& hub,
                                        const std::string& model) try {
  DictionarySettings resolved = normalized(settings);
  Repository repository(resolved.name, resolved.revision, hub);
  DictionaryFolder folder(repository, resolved.subfolder);
  DictionaryDescription found = read_folder(folder, repository);
  check_shapes(found.config, found.weights);
  apply_registry(folder.location(), found);
  found.claims.insert(found.claims.begin(), {"an option", settings.input, model});
  found.claims.push_back({"the default", {.prepend_bos = true, .center = false}});
  if (settings.scale) {
    found.weights.input_scale = settings.scale;
    found.weights.scale_origin = "an option";
  }
  resolved.name = repository.name();
  resolved.revision = repository.commit();
  return {found, resolved, folder.sha256()};
} catch (const HubRefusal& refusal) {
  bad_input("{}. Without that dictionary, make one with `mechgraph train` and give its folder as --sae.name",
            refusal.what());
}

PretrainedDictionary locate_dictionary(const DictionarySettings& settings, const ModelSettings& model,
                                       const HubSettings& hub) {
  PretrainedDictionary found{locate_dictionary_files(settings, hub, model.name)};
  const ModelSettings chosen{found.model_name(), model.revision};
  found.recipe = found.fit_to(locate_architecture(chosen, hub));
  found.resolved.input = InputSettings::of(found.recipe);
  found.model = locate_model(chosen, hub, found.recipe.hook.blocks_needed());
  return found;
}

}  // namespace mechgraph
