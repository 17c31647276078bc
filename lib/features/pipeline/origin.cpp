#include "features/pipeline/origin.hpp"

#include "base/strings.hpp"
#include "features/activations/activations.hpp"
#include "features/formats/decoder.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

namespace {

void require_dictionary_of(const Manifest& manifest, const DictionaryFiles& files) {
  const std::string& name = files.resolved.name;
  if (files.config.d_sae != manifest.d_sae) {
    bad_input("the dictionary {} has {} features, but the activations have {}", name, with_commas(files.config.d_sae),
              with_commas(manifest.d_sae));
  }
  if (manifest.inputs.value("/dictionary/sha256"_json_pointer, files.sha256) != files.sha256) {
    bad_input("the dictionary {} is not the one that the activations came from: its files differ", name);
  }
}

}  // namespace

RunSettings with_origin(RunSettings settings) {
  namespace fs = std::filesystem;
  if (!settings.dictionary.name.empty() || settings.activations.empty()) return settings;
  const Path parts = fs::weakly_canonical(parts_folder(settings.activations));
  const RunFolder other{parts.parent_path()};
  if (other.activations() != parts || !fs::exists(other.config())) return settings;
  const RunSettings origin = RunSettings::read(other.config());
  settings.model = origin.model;
  settings.dictionary = origin.dictionary;
  settings.compute.precision = origin.compute.precision;
  return settings;
}

std::shared_ptr<const Decoder> load_decoder(const DictionarySettings& dictionary, const Manifest& manifest,
                                            const HubSettings& hub) {
  if (dictionary.name.empty()) {
    bad_input("the activations were made elsewhere, so their dictionary is not known. Name it with --sae.name");
  }
  const DictionaryFiles files = locate_dictionary_files(dictionary, hub);
  if (hub.hashes) require_dictionary_of(manifest, files);
  DecoderRows decoder = read_decoder(files, hub);
  return std::make_shared<const Decoder>(std::move(decoder.rows), decoder.sha256);
}

void check_dictionary_if_here(const DictionarySettings& dictionary, const Manifest& manifest) {
  HubSettings hub = HubSettings::from_environment();
  hub.offline = true;
  DictionaryFiles files;
  try {
    files = locate_dictionary_files(dictionary, hub);
  } catch (const InputError&) {
    return;
  }
  require_dictionary_of(manifest, files);
}

}  // namespace mechgraph
