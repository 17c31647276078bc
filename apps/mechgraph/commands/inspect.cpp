#include "base/shown_path.hpp"
#include "base/typed_json.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/run_request.hpp"
#include "load/dictionaries/locate.hpp"
#include "members.hpp"
#include "release_list.hpp"

namespace mechgraph {
namespace {

/// A setting of a dictionary, and the file, option or rule that it comes from.
struct Fact {
  std::string key;
  /// Null if it is unknown.
  Json value;
  std::string from;
};
MECHGRAPH_JSON(Fact, value, from)

struct Inspection {
  std::string dictionary;
  /// What the files say, even where an option replaces it.
  Nullable<std::string> named_model;
  /// Either the two hooks, or why it cannot be run.
  std::optional<std::string> reads, predicts;
  Nullable<std::string> problem;
  std::map<std::string, Fact> settings;
};
MECHGRAPH_JSON(Inspection, dictionary, named_model, reads, predicts, problem, settings)

std::vector<Fact> facts_of(const DictionaryFiles& files) {
  const auto of_input = [&](const char* key, auto setting) {
    const Claim& claim = files.claim_of(setting);
    return claim.input.*setting == InputSettings().*setting ? Fact{key} : Fact{key, claim.input.*setting, claim.origin};
  };
  const DictionaryConfig& config = files.config;
  const StoredWeights& weights = files.weights;
  const Claim& model = files.claim_of_model();
  std::vector<Fact> facts{
      {"format", files.format, weights.file},
      {"kind", config.kind_name(), files.origin},
      {"d_in", config.d_in, files.origin},
      {"d_sae", config.d_sae, files.origin},
      {"subtracts_decoder_bias", config.subtract_decoder_bias, files.origin},
      {"rescales_by_decoder_norm", weights.rescale_by_decoder_norm, files.origin},
      weights.whitening.empty() ? Fact{"normalization", config.normalization_name(), files.origin}
                                : Fact{"normalization", "covariance_whitening", weights.whitening},
      weights.input_scale ? Fact{"scale", *weights.input_scale, weights.scale_origin} : Fact{"scale"},
      model.model.empty() ? Fact{"model"} : Fact{"model", model.model, model.origin},
      of_input("hook", &InputSettings::hook),
      of_input("context_size", &InputSettings::context_size),
      of_input("prepend_bos", &InputSettings::prepend_bos),
      of_input("center", &InputSettings::center),
      {"positions", files.filter.positions == PositionSlice() ? "all" : files.filter.positions.text(), files.origin},
      {"masked_tokens", files.filter.masks_special ? Json("special") : Json(files.filter.masked_ids), files.origin}};
  if (config.d_out) {
    facts.insert(facts.end(), {of_input("output_hook", &InputSettings::output_hook),
                               {"d_out", *config.d_out, files.origin},
                               {"skip", !weights.skip.empty(), files.origin}});
  }
  if (weights.output_scale) facts.push_back({"output_scale", *weights.output_scale, files.origin});
  if (files.folding.value_biases && files.claimed_input().hook.ends_with("hook_z"))
    facts.push_back({"value_biases_folded", true, files.origin});
  return facts;
}

Result inspect_dictionary(const RunSettings& settings, const HubSettings& hub) {
  DictionaryFiles files = locate_dictionary_files(settings.dictionary, hub, settings.model.name);
  Inspection result{files.description()};
  const auto named = std::find_if(files.claims.begin() + 1, files.claims.end() - 1,
                                  [](const Claim& claim) { return !claim.model.empty(); });
  if (!named->model.empty()) result.named_model = named->model;
  std::string verdict;
  try {
    const InputRecipe recipe = files.fit_to({files.model_name(), settings.model.revision}, hub);
    result.reads = recipe.hook.name();
    result.predicts = recipe.predicted().name();
    verdict = fmt::format("It fits the model, and reads {}{}.", recipe.hook.name(),
                          recipe.output ? " to predict " + recipe.output->name() : "");
  } catch (const InputError& error) {
    result.problem = error.what();
    verdict = fmt::format("It cannot be run: {}", error.what());
  }
  Table table{{"setting", "value", "from"}};
  for (const Fact& fact : facts_of(files)) {
    result.settings[fact.key] = fact;
    const std::string text = fact.value.is_string() ? fact.value.get<std::string>() : fact.value.dump();
    table.push_back({fact.key, fact.value.is_null() ? "unknown" : text, shown_path(fact.from)});
  }
  return {.json = result,
          .exit_code = result.problem ? 2 : 0,
          .document = Document().text(shown_description(result.dictionary)).table(table).text(verdict)};
}

class InspectCommand : public LocalCommand {
 public:
  Options options() override {
    return join(
        {run_options_for(request_, unused_, {"sae.", "model."}),
         {flag_option("releases", lists_releases_, "list the releases of SAELens's registry instead"),
          text_option("search", words_,
                      "list the released dictionaries that have all these words in their release, model or id")}});
  }

  Result run_alone(const std::vector<std::string>& /*operands*/) override {
    if (lists_releases_ || !words_.empty()) return list_releases(words_);
    const HubSettings hub = HubSettings::from_environment();
    Result result;
    for (const RunMember& member : request_.members(hub))
      add_member(result, member.name, inspect_dictionary(member.settings, hub));
    return result;
  }

 private:
  RunRequest request_;
  Destination unused_;
  bool lists_releases_ = false;
  std::string words_;
};

}  // namespace

CommandInfo inspect_info() {
  return {"inspect", "", "check a dictionary's files, or list published ones",
          "mechgraph inspect --sae.name gpt2-small-res-jb --sae.subfolder blocks.6.hook_resid_pre",
          make_command<InspectCommand>};
}

}  // namespace mechgraph
