#include "features/pipeline/origin.hpp"

#include "base/strings.hpp"
#include "features/activations/activations.hpp"
#include "features/activations/run_folder.hpp"
#include "io/utf8.hpp"
#include "job/migrate/results.hpp"
#include "load/dictionaries/decoder.hpp"

namespace mechgraph {

namespace {

void require_name(const DictionarySettings& dictionary) {
  if (dictionary.name.empty())
    bad_input("the activations were made elsewhere, so their dictionary is not known. Name it with --sae.name");
}

/// The `known` hash is empty for activations that were made elsewhere.
void require_same_files(const HashedInput& known, std::string_view kind, const std::string& name,
                        const std::string& sha256) {
  if (!known.sha256.empty() && known.sha256 != sha256)
    bad_input("the {} {} is not the one that the activations came from: its files differ", kind, name);
}

void require_width(const DictionaryFiles& files, Index d_sae) {
  if (files.config.d_sae == d_sae) return;
  bad_input("the dictionary {} has {} features, but the activations have {}", files.resolved.name,
            with_commas(files.config.d_sae), with_commas(d_sae));
}

void require_dictionary_of(const Manifest& manifest, const DictionaryFiles& files) {
  require_width(files, manifest.d_sae);
  require_same_files(manifest.inputs.dictionary, "dictionary", files.resolved.name, files.sha256);
}

void take_origin(RunSettings& settings) {
  namespace fs = std::filesystem;
  if (!settings.dictionary.name.empty() || settings.activations.empty()) return;
  const Path parts = fs::weakly_canonical(parts_folder(settings.activations));
  const RunFolder other{parts.parent_path()};
  if (other.activations() != parts || !fs::exists(other.config())) return;
  const RunSettings origin = RunSettings::read(other.config());
  settings.model = origin.model;
  settings.dictionary = origin.dictionary;
  settings.health_check = origin.health_check;
  settings.compute.precision = origin.compute.precision;
  settings.corpus.special_tokens = origin.corpus.special_tokens;
  settings.corpus.mask_tokens = origin.corpus.mask_tokens;
}

}  // namespace

RunSettings with_origin(RunSettings settings, const MovedWeights& moved) {
  take_origin(settings);
  const auto& [model, dictionary] = moved;
  if (!model.empty()) settings.model = {model};
  if (!dictionary.empty())
    settings.dictionary = {.name = dictionary, .input = settings.dictionary.input, .scale = settings.dictionary.scale};
  return settings;
}

PretrainedDictionary locate_origin(const RunSettings& settings, const RunInputs& inputs, Index d_sae,
                                   const HubSettings& hub) {
  require_name(settings.dictionary);
  PretrainedDictionary found = locate_dictionary(settings.dictionary, settings.model, hub);
  require_width(found, d_sae);
  if (!hub.hashes) return found;
  require_same_files(inputs.dictionary, "dictionary", found.resolved.name, found.sha256);
  require_same_files(inputs.model, "model", found.model.resolved.name, found.model.sha256);
  return found;
}

RunVerdict::RunVerdict(const RunReader& run) {
  RunSettings settings = with_origin(run.settings);
  const RunInputs& inputs = run.summary.inputs;
  checked_ = fingerprint_of(inputs.model.sha256 + inputs.dictionary.sha256, settings.dictionary.input_options());
  rule_ = health_rule(settings.health_check);
  const std::optional<Health>& health = run.summary.health;
  // One layer of a cross-layer transcoder predicts nothing alone, so its run has only checked that it is sparse.
  if (health && health->passed && !std::isnan(health->english.explained_variance)) rule_ = HealthRule::passed;
}

HealthRule RunVerdict::rule_for(const PretrainedDictionary& dictionary, std::optional<bool> check) const {
  DictionarySettings resolved = dictionary.resolved;
  const bool is_the_same =
      fingerprint_of(dictionary.model.sha256 + dictionary.sha256, resolved.input_options()) == checked_;
  return is_the_same && (rule_ == HealthRule::passed || !check) ? rule_ : health_rule(check);
}

StoredTokenizer load_tokenizer(const ModelSettings& model, const std::vector<std::string>& vocabulary,
                               const HubSettings& hub) {
  const Path file = locate_tokenizer(model, hub);
  if (!vocabulary.empty() && Tokenizer(file).vocabulary() != vocabulary)
    bad_input("the model {} is not the one that the activations came from: its tokens differ", model.name);
  return {read_text_file(file), locate_architecture(model, hub).bos};
}

PretrainedModel locate_readout(const PretrainedDictionary& dictionary, HubSettings hub) {
  hub.hashes = false;
  return locate_model(dictionary.model.resolved, hub, dictionary.recipe.blocks_needed(), true);
}

DictionaryFiles locate_dictionary_of(const DictionarySettings& dictionary, const Manifest& manifest,
                                     const HubSettings& hub) {
  require_name(dictionary);
  DictionaryFiles files = locate_dictionary_files(dictionary, hub);
  if (hub.hashes) require_dictionary_of(manifest, files);
  return files;
}

std::shared_ptr<const Decoder> load_decoder(const DictionarySettings& dictionary, const Manifest& manifest,
                                            const HubSettings& hub) {
  DecoderRows decoder = read_decoder(locate_dictionary_of(dictionary, manifest, hub), hub);
  return std::make_shared<const Decoder>(std::move(decoder.rows), decoder.sha256);
}

void check_dictionary_if_here(const DictionarySettings& dictionary, const Manifest& manifest) {
  HubSettings hub = HubSettings::from_environment();
  // Even a dry run then counts a dictionary without its weights as not here.
  hub.offline = true;
  hub.large_files = LargeFiles::fetched;
  DictionaryFiles files;
  try {
    files = locate_dictionary_files(dictionary, hub);
  } catch (const InputError&) {
    return;
  }
  require_dictionary_of(manifest, files);
}

}  // namespace mechgraph
