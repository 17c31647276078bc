#include "effects/pipeline/task_features.hpp"

#include "circuits/pipeline/experiment.hpp"
#include "dictionary_set/choice/used_dictionaries.hpp"
#include "effects/pipeline/effects_cost.hpp"
#include "effects/pipeline/node_curve.hpp"
#include "effects/pipeline/summed_piece.hpp"
#include "effects/pipeline/task_effects.hpp"
#include "io/csv.hpp"
#include "io/ini.hpp"
#include "io/published_paths.hpp"

namespace mechgraph {
namespace {

constexpr const char* effects_table = "effects.csv";
constexpr const char* families_table = "families.csv";

/// The last cell of a table's row. `listed` is in the order of the table, and only its first entries were measured.
template <typename Named>
std::string true_effect_cell(const std::vector<Named>& listed, Index place) {
  const std::optional<double> effect = place < std::ssize(listed) ? listed[place].true_effect : std::nullopt;
  return effect ? term_cell(*effect) : "";
}

std::map<std::string, std::string> tables_of_effects(const Effects& effects, const FeatureNames& names,
                                                     const LargestTerms& largest) {
  std::vector<std::string> cells = FeatureNames::feature_columns;
  cells.emplace_back("true_effect");
  std::string features = csv_row(cells);
  Index place = 0;
  for (const RankedTerm& term : effects.ranked(true)) {
    cells = names.feature_cells(term);
    cells.push_back(term.number == error_term ? "" : true_effect_cell(largest.features, place++));
    features += csv_row(cells);
  }
  std::string families = csv_row({"dictionary", "family", "effect", "name", "true_effect"});
  place = 0;
  for (const auto [dictionary, family, effect] : ranked_terms(names.by_family(effects.features)))
    families += csv_row({names.dictionary_name(dictionary), std::to_string(family), term_cell(effect),
                         names.family_name(dictionary, family), true_effect_cell(largest.families, place++)});
  return {{effects_table, features}, {families_table, families}};
}

void list_largest(const Effects& effects, FeatureNames& names, EffectsResult& result) {
  constexpr Index listed_terms_of_each = 20;
  static_cast<LargestTerms&>(result) = names.largest(effects.features, listed_terms);
  for (std::size_t i = 0; i < effects.features.size(); ++i) {
    TermsByDictionary alone(i);
    alone.push_back(effects.features[i]);
    static_cast<LargestTerms&>(result.dictionaries[i]) = names.largest(alone, listed_terms_of_each);
  }
}

}  // namespace

TaskFeatures::TaskFeatures(const Communicator& comm, Device device, TaskFeatureSettings settings)
    : experiment_(comm, std::move(device), std::move(settings)),
      names_(comm.agreed([&] { return experiment_.dictionaries().read_names(); })) {
  comm.agree([&] {
    for (const std::string& list : experiment_.settings().ablate)
      chosen_.push_back(parse_ablated_set(list, experiment_.dictionaries(), names_));
    const Index first_block = experiment_.settings().curve_first_block.value_or(0);
    if (const Index last = experiment_.dictionaries().members().back().hook().layer; first_block > last)
      bad_input("curve.first-block is {}, but the last dictionary is of block {}", first_block, last);
  });
}

JobPlan TaskFeatures::plan() const {
  TaskFeatureSettings settings = experiment_.settings();
  JobPlan plan{
      .texts = experiment_.dictionaries().input_files(),
      .other_inputs = weight_folders(experiment_.dictionaries()),
      .config = format_config("measurement", "circuit features", without_machine_options(settings.options()), {}),
      .costly = {costly_sums("pieces/effects*", experiment_.fingerprint(), {effects_table, families_table}),
                 costly_sums(ResultFolder::summary_file, experiment_.fingerprint(), {effects_table, families_table})},
      .late_files = {effects_table, families_table, ResultFolder::summary_file, ResultFolder().report_page()}};
  if (experiment_.task().is_file()) plan.texts.emplace_back(settings.task.name);
  return plan;
}

std::string TaskFeatures::split() const {
  const std::string& given = experiment_.settings().prompts.split;
  return given == "auto" ? "train" : given;
}

std::vector<Prompt> TaskFeatures::checked_prompts() {
  const TaskFeatureSettings& settings = experiment_.settings();
  std::vector<Prompt> prompts =
      experiment_.prompts_of(static_cast<Split>(find_choice(split(), split_names)), settings.prompts.limit());
  if (prompts.empty()) {
    throw AgreedError(fmt::format("the task {} has no prompt in the split {}. For a small file, give --split all",
                                  settings.task.name, split()));
  }
  if (!experiment_.can_ablate(settings.ablation, prompts)) {
    throw AgreedError(
        "mean ablation averages over prompts of one length, and most of these are alone in theirs, so it would change "
        "nothing. Give more prompts, add corrupt ones, or use --ablation zero");
  }
  return prompts;
}

JobCost TaskFeatures::cost(Output& preview, const Machine& machine) {
  preview.start(plan());
  experiment_.do_without_weights();
  return effects_cost(experiment_, checked_prompts(), machine);
}

EffectsResult TaskFeatures::run(Output& out) {
  out.start(plan());
  const TaskFeatureSettings& settings = experiment_.settings();
  const std::vector<Prompt> prompts = checked_prompts();
  Json setting = setting_of(experiment_.dictionaries().model(), experiment_.task(),
                            ablation_names[static_cast<std::size_t>(settings.ablation)], experiment_.uses_corrupt());
  setting.update({{"split", split()}, {"items", prompts.size()}});
  EffectsResult result;
  with_relative_names(setting, out.folder()).get_to<TermSetting>(result);
  result.fingerprint = experiment_.fingerprint();
  result.steps = settings.points();
  for (const UsedDictionary& dictionary : used_dictionaries(experiment_.dictionaries(), names_, out.folder()))
    result.dictionaries.push_back({dictionary});

  const Effects effects = estimate_effects(out, experiment_, prompts, result);
  names_.withhold(unfit_dictionaries(result.dictionaries));
  out.comm().agree([&] { list_largest(effects, names_, result); });
  add_true_effects(out, experiment_, prompts, effects, chosen_, names_, result);
  if (settings.curve) result.curve = measure_node_curve(out, experiment_, effects, prompts, split());
  out.comm().on_root([&] { out.finish(result, tables_of_effects(effects, names_, result)); });
  return result;
}

}  // namespace mechgraph
