#include "features/results/delphi_explanations.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// What delphi stores when its model's answer had no explanation.
constexpr std::string_view delphi_failure = "Explanation could not be parsed.";
constexpr Index max_delphi_file_bytes = Index{1} << 20;

struct DelphiLatent {
  std::string module;
  Index feature = 0;
  Path file;
};

std::optional<DelphiLatent> latent_of(const Path& file) {
  constexpr std::string_view mark = "_latent";
  const std::string stem = file.stem();
  const std::size_t at = stem.rfind(mark);
  // macOS puts a hidden twin beside each file that it packs.
  if (file.extension() != ".txt" || at == std::string::npos || stem.starts_with("._")) return std::nullopt;
  const Index feature = parse_integer(stem.substr(at + mark.size())).value_or(-1);
  return feature < 0 ? std::nullopt : std::optional(DelphiLatent{stem.substr(0, at), feature, file});
}

using LatentsByModule = std::map<std::string, std::vector<DelphiLatent>>;

const std::vector<DelphiLatent>& choose_module(const LatentsByModule& modules, const std::string& hook,
                                               const std::string& given) {
  const std::optional<Index> layer = layer_in_name(hook);
  std::vector<std::string> fitting;
  for (const std::string& module : std::views::keys(modules)) {
    if (given.empty() ? !layer || layer_in_name(module) == layer : module == given) fitting.push_back(module);
  }
  if (fitting.size() == 1) return modules.at(fitting.front());
  bad_input("delphi's explanations are of {}{}. Name the dictionary's module with --delphi",
            fmt::join(std::views::keys(modules), ", "), hook.empty() ? "" : ", and the run is of " + hook);
}

/// From the run_config.json that delphi writes beside the folder.
Nullable<std::string> explainer_of(const Path& file) {
  const Path config = std::filesystem::absolute(file).parent_path().parent_path() / "run_config.json";
  if (!std::filesystem::exists(config)) return {};
  const Json json = read_json(config);
  const std::string name = as_description(JsonFields(json, config.string()).get<std::string>("explainer_model", ""));
  return name.empty() ? Nullable<std::string>() : name;
}

std::string explanation_in(const Path& file) {
  const std::string text = read_text_file(file, max_delphi_file_bytes);
  // A killed delphi leaves an empty file.
  if (trim(text).empty()) return "";
  const Json json = parse_json(text, file.string());
  if (!json.is_string() && !json.is_null()) {
    bad_input("{} is not a text in quotes, so it is no explanation. Give delphi's folder explanations, not its scores",
              file.string());
  }
  return json.is_null() || json.get<std::string>() == delphi_failure ? "" : json.get<std::string>();
}

}  // namespace

bool is_delphi_explanation(const Path& file) {
  return latent_of(file).has_value();
}

std::optional<Index> layer_in_name(std::string_view name) {
  for (const std::string_view part : split(name, '.')) {
    if (const std::optional<Index> number = parse_integer(part)) return number;
  }
  return std::nullopt;
}

std::vector<Description> read_delphi_explanations(const std::vector<Path>& files, const RunSummary& summary,
                                                  const std::string& module) {
  LatentsByModule modules;
  for (const Path& file : files) {
    const DelphiLatent latent = latent_of(file).value();
    modules[latent.module].push_back(latent);
  }
  std::map<Path, Nullable<std::string>> explainers;
  std::vector<Description> found;
  for (const DelphiLatent& latent : choose_module(modules, summary.inputs.hook, module)) {
    if (latent.feature >= summary.d_sae) {
      bad_input("{} explains feature {}, but the dictionary's go from 0 to {}", latent.file.string(), latent.feature,
                summary.d_sae - 1);
    }
    const auto [explainer, is_new] = explainers.try_emplace(latent.file.parent_path());
    if (is_new) explainer->second = explainer_of(latent.file);
    found.push_back({{delphi_source, explainer->second}, latent.feature, explanation_in(latent.file)});
  }
  return found;
}

}  // namespace mechgraph
