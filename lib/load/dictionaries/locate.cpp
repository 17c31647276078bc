#include "load/dictionaries/locate.hpp"

#include <map>
#include <ranges>

#include "base/strings.hpp"
#include "load/dictionaries/layouts.hpp"
#include "load/dictionaries/releases.hpp"
#include "load/dictionaries/weight_files.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// Whether the last part of a dictionary's place is a file. On the hub only its name can tell: some folders end in .pt.
bool ends_in_a_file(const Path& place) {
  const bool is_pickle = (place.extension() == ".pt" || place.extension() == ".pth") && place.filename() != "ae.pt";
  return is_one_file_dictionary(place) || (is_pickle && fs::is_regular_file(place));
}

/// A part of a dictionary stands for its folder.
DictionarySettings normalized(DictionarySettings settings) {
  std::string& name = settings.name;
  std::string& subfolder = settings.subfolder;
  if (name.empty())
    bad_input("no dictionary is given. Use --sae.name with a hub id or a folder; `mechgraph train` makes one");
  if (fs::is_regular_file(name)) {
    const Path file = fs::absolute(name);
    name = ends_in_a_file(file) ? file.parent_path() : folder_of_file(file);
    if (ends_in_a_file(file) && subfolder.empty()) subfolder = file.filename();
  }
  split_off_subfolder(name, subfolder);
  if (!fs::exists(name)) resolve_release(name, subfolder);

  if (!subfolder.empty() && !fs::exists(Path(name) / subfolder) && is_dictionary(name)) {
    bad_input("{} has no subfolder {}. It is a dictionary itself: to use that, leave out sae.subfolder", name,
              subfolder);
  }
  return settings;
}

/// Each member of a set asks, and a tokenizer takes up to a second to read.
bool tokenizer_adds_bos(const Path& file) {
  if (absent_files().contains(file)) return true;
  static std::map<std::pair<Path, fs::file_time_type>, bool> known;
  const std::pair key(file, fs::last_write_time(file));
  if (!known.contains(key)) known[key] = Tokenizer(file).adds_bos();
  return known[key];
}

void require_fitting_widths(const DictionaryFiles& files, const InputRecipe& recipe, const Architecture& model) {
  for (const auto& [width, hook, verb] : {std::tuple{files.config.d_in, recipe.hook, "takes inputs"},
                                          {files.config.output_width(), recipe.predicted(), "gives outputs"}}) {
    if (width == hook.width(model)) continue;
    bad_input("the dictionary {} {} of width {}, but the model {} has width {} at {}", files.resolved.name, verb, width,
              files.model_name(), hook.width(model), hook.name());
  }
}

/// Without the claims of the user and of the defaults.
DictionaryFiles read_files(DictionarySettings resolved, const HubSettings& hub, bool follows_lists = true) {
  Repository repository(resolved.name, resolved.revision, hub);
  const Path place = resolved.subfolder;
  const std::string file = ends_in_a_file(repository.name() / place) ? place.filename() : "";
  DictionaryFolder folder(repository, file.empty() ? place : place.parent_path());
  if (const std::optional<ListedTranscoder> listed =
          follows_lists ? find_listed_transcoder(folder, file) : std::nullopt) {
    resolved.name = listed->repository;
    resolved.subfolder = dictionary_marked_by(listed->file).value_or(listed->file);
    resolved.revision = listed->revision;
    DictionaryFiles files = read_files(resolved, hub, false);
    // A run's config.ini names only the listed file, so that must say how it is encoded.
    if (listed->top_k && listed->top_k != files.config.top_k) {
      bad_input(
          "{} asks for TopK with k = {}, but {} alone is {}. Put a copy of that config, without its list, beside the "
          "file",
          listed->claim.origin, *listed->top_k, files.weights.file.string(), files.config.kind_name());
    }
    files.claims.insert(files.claims.begin(), listed->claim);
    return files;
  }
  DictionaryDescription found = read_dictionary(folder, file, repository);
  if (!absent_files().contains(found.weights.file)) check_shapes(found);
  apply_registry(file.empty() ? folder.location() : folder.location() / file, found);
  resolved.name = repository.name();
  resolved.revision = repository.commit();
  return {found, resolved, folder.sha256()};
}

}  // namespace

void split_off_subfolder(std::string& name, std::string& subfolder) {
  if (const std::size_t first = name.find('/'); !fs::exists(name.substr(0, first)) && name.find_first_of("./~") != 0) {
    const bool is_release = first == std::string::npos || find_release(name.substr(0, first));
    const std::size_t end = is_release ? first : name.find('/', first + 1);
    if (end != std::string::npos) subfolder = name.substr(end) + "/" + subfolder;
    name = name.substr(0, end);
  }
  subfolder.erase(subfolder.find_last_not_of('/') + 1);
  subfolder.erase(0, subfolder.find_first_not_of('/'));
}

const Claim& DictionaryFiles::claim_of_model() const {
  return *std::find_if(claims.begin(), claims.end() - 1, [](const Claim& claim) { return !claim.model.empty(); });
}

const std::string& DictionaryFiles::model_name() const {
  if (claim_of_model().model.empty()) bad_input("the dictionary names no model. Give it with --model.name");
  return claim_of_model().model;
}

InputSettings DictionaryFiles::claimed_input() const {
  InputSettings input;
  for (const Claim& claim : claims) input = input.or_else(claim.input);
  return input;
}

InputRecipe DictionaryFiles::fit_to(const ModelSettings& model, const HubSettings& hub) {
  const Architecture architecture = locate_architecture(model, hub);
  if (!weights.input_scale) {
    bad_input(
        "{}: the dictionary was trained on scaled inputs, but its scaling factor is not in its folder. Give it with "
        "--sae.scale",
        origin);
  }
  const InputSettings claimed = claimed_input();
  // This comes first, since another model is the likeliest cause of a hook that is not there.
  if (config.d_in != architecture.d_model &&
      std::ranges::count(architecture.blocks, config.d_in, &BlockSpec::mixer_width) == 0) {
    bad_input("the dictionary {} takes inputs of width {}, but the model {} has width {}", resolved.name, config.d_in,
              model_name(), architecture.d_model);
  }
  const InputRecipe hooks = claimed.hooks(architecture);
  if (config.d_out && !hooks.output)
    bad_input("what the transcoder predicts is not known. Give it, as in --sae.output-hook hook_mlp_out");
  if (hooks.output) config.d_out = config.output_width();
  if (is_normalized_hook_ambiguous && !architecture.rms_norm && hooks.hook.point == Hook::Point::mlp_normalized &&
      claims.front().input.hook.empty()) {
    bad_input(
        "{}: its hook is {}, which TransformerLens 3 puts before the norm's gain and TransformerLens 2 after it. Give "
        "that name as --sae.hook for the first, or blocks.{}.mlp.hook_in for the second",
        origin, hooks.hook.name(), hooks.hook.layer);
  }
  const auto overrule = [&](const Claim& claim) { claims.insert(claims.begin() + 1, claim); };
  if (claimed.center == true && architecture.rms_norm)
    overrule({"TransformerLens centres no model with RMS norms", {.center = false}});
  if (claimed.center == true && !hooks.has_centrable_hook())
    overrule({"centring changes only the stream", {.center = false}});
  if (claimed.context_size > architecture.max_positions)
    overrule({"the model's limit", {.context_size = architecture.max_positions}});
  if (folding.norms && hooks.hook.point == Hook::Point::mlp_in)
    overrule({"its model's norms were folded", {.hook = Hook{hooks.hook.layer, Hook::Point::mlp_normalized}.name()}});
  if (starts_as_its_tokenizer && !claims.front().input.prepend_bos)
    overrule({"the model's tokenizer", {.prepend_bos = tokenizer_adds_bos(locate_tokenizer(model, hub))}});
  InputRecipe recipe = claimed_input().recipe(architecture);
  require_fitting_widths(*this, recipe, architecture);
  recipe.folding = folding;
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
  DictionaryFiles found = read_files(normalized(settings), hub);
  found.claims.insert(found.claims.begin(), {"an option", settings.input, model});
  found.claims.push_back({"the default", {.prepend_bos = true, .center = false}});
  if (settings.scale.value_or(1) != 1 && found.weights.already_scaled == StoredWeights::Scaled::all) {
    bad_input("{} asks for a factor, but its training has folded that into the weights already. Leave out --sae.scale",
              found.origin);
  }
  if (settings.scale) {
    found.weights.input_scale = settings.scale;
    found.weights.scale_origin = "an option";
  }
  return found;
} catch (const HubRefusal& refusal) {
  bad_input("{}. Without that dictionary, make one with `mechgraph train` and give its folder as --sae.name",
            refusal.what());
}

PretrainedDictionary locate_dictionary(const DictionarySettings& settings, const ModelSettings& model,
                                       const HubSettings& hub) {
  PretrainedDictionary found{locate_dictionary_files(settings, hub, model.name)};
  const ModelSettings chosen{found.model_name(), model.revision};
  found.recipe = found.fit_to(chosen, hub);
  found.resolved.input = InputSettings::of(found.recipe);
  found.model = locate_model(chosen, hub, found.recipe.blocks_needed());
  return found;
}

}  // namespace mechgraph
