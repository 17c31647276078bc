#include "features/results/evaluation_summary.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/ragged.hpp"
#include "base/strings.hpp"
#include "io/csv.hpp"
#include "job/document/chart.hpp"

namespace mechgraph {
namespace {

/// The scores of one probe, by task.
std::vector<ProbeScore> scores_of(const Evaluation& evaluation, std::string_view probe, std::string_view source,
                                  Nullable<Index> k = {}) {
  std::vector<ProbeScore> found;
  std::ranges::copy_if(evaluation.probes, std::back_inserter(found), [&](const ProbeScore& each) {
    return each.probe == probe && each.source == source && each.k == k;
  });
  return found;
}

double mean_auc(const std::vector<ProbeScore>& scores) {
  return mean_of(column(scores, &ProbeScore::auc));
}

/// In order of appearance.
std::vector<std::string> sources_of(const Evaluation& evaluation, std::string_view probe) {
  std::vector<std::string> sources;
  for (const ProbeScore& each : evaluation.probes) {
    if (each.probe == probe && std::ranges::count(sources, each.source) == 0) sources.push_back(each.source);
  }
  return sources;
}

/// By task: the mean AUC of a member over all k.
std::vector<double> over_ks(const Evaluation& evaluation, const EvaluatedMember& member) {
  std::vector<double> means(evaluation.tasks.size());
  for (const Index k : evaluation.ks) {
    const std::vector<ProbeScore> scores = scores_of(evaluation, feature_probe, member.name, k);
    for (std::size_t task = 0; task < means.size(); ++task)
      means[task] += scores.at(task).auc / std::ssize(evaluation.ks);
  }
  return means;
}

/// By member: how far it is behind the best, with the standard error of that over the tasks.
std::vector<std::string> gaps_to_the_best(const Evaluation& evaluation) {
  std::vector<std::vector<double>> all(evaluation.members.size());
  std::ranges::transform(evaluation.members, all.begin(), std::bind_front(over_ks, std::cref(evaluation)));
  const auto best =
      std::ranges::max_element(all, {}, [](const auto& own) { return std::reduce(own.begin(), own.end()); });
  const auto count = static_cast<double>(evaluation.tasks.size());
  std::vector<std::string> gaps;
  for (const std::vector<double>& own : all) {
    std::vector<double> behind(own.size());
    std::ranges::transform(*best, own, behind.begin(), std::minus());
    const double error = std::sqrt(variance_of(behind) / (count - 1));
    gaps.push_back(&own == &*best ? "the best" : fmt::format("{} ± {}", figure(mean_of(behind)), figure(error)));
  }
  return gaps;
}

double l0_of(const EvaluatedMember& member) {
  return member.scores ? member.scores.value().l0 : member.probed_l0.value_or(NAN);
}

Table member_table(const Evaluation& evaluation) {
  const bool has_corpus = evaluation.members.front().scores.has_value();
  const bool has_gaps = evaluation.members.size() > 1 && evaluation.tasks.size() > 1;
  Table table{{"dictionary", "L0"}};
  if (has_corpus) table[0].insert(table[0].end(), {"explained variance", "KL"});
  for (const Index k : evaluation.ks) table[0].push_back(fmt::format("AUC, {} feature{}", k, k == 1 ? "" : "s"));
  if (has_gaps) table[0].emplace_back("behind the best");
  const std::vector<std::string> gaps = has_gaps ? gaps_to_the_best(evaluation) : std::vector<std::string>();
  for (const EvaluatedMember& member : evaluation.members) {
    std::vector<std::string> row{member.name, figure(l0_of(member), 1)};
    if (const auto& scores = member.scores)
      row.insert(row.end(), {figure(scores->explained_variance), figure(scores->spliced.spliced_kl)});
    for (const Index k : evaluation.ks)
      row.push_back(figure(mean_auc(scores_of(evaluation, feature_probe, member.name, k))));
    if (has_gaps) row.push_back(gaps[table.size() - 1]);
    table.push_back(std::move(row));
  }
  return table;
}

/// The probes that use no dictionary, each with its mean AUC.
std::vector<std::pair<std::string, double>> baselines_of(const Evaluation& evaluation) {
  std::vector<std::pair<std::string, double>> all;
  const std::vector<std::string> hooks = sources_of(evaluation, activation_probe);
  all.reserve(hooks.size() + 1);
  for (const std::string& hook : hooks) {
    all.emplace_back(hooks.size() == 1 ? "raw activations" : "raw activations at " + hook,
                     mean_auc(scores_of(evaluation, activation_probe, hook)));
  }
  all.emplace_back("words", mean_auc(scores_of(evaluation, word_probe, "")));
  return all;
}

/// A dot for each member. A line joins those whose names differ only in k, as `train` writes it.
Chart against_l0(const Evaluation& evaluation, const std::string& what,
                 const std::function<double(const EvaluatedMember&)>& value) {
  Chart chart{
      .title = what + " against L0", .x = {"L0", Axis::Scale::from_zero}, .y = {what}, .width = 520, .height = 320};
  std::vector<EvaluatedMember> members = evaluation.members;
  std::ranges::stable_sort(members, {}, l0_of);
  for (const EvaluatedMember& member : members) {
    const std::size_t last = member.name.find_last_not_of("0123456789");
    const bool has_k = last + 1 < member.name.size() && ("-" + member.name.substr(0, last + 1)).ends_with("-k");
    const std::string name = has_k ? member.name.substr(0, last + 1) + "*" : member.name;
    const auto known = std::ranges::find(chart.series, name, &Series::name);
    Series& series = known == chart.series.end() ? chart.series.emplace_back(name, Series::Mark::dots) : *known;
    series.points.push_back({l0_of(member), value(member)});
    if (series.points.size() > 1) series.mark = Series::Mark::line;
  }
  return chart;
}

void add_probe_results(Document& document, const Evaluation& evaluation) {
  const Index k = evaluation.ks.back();
  Chart chart = against_l0(evaluation, fmt::format("AUC of {} features", k), [&](const EvaluatedMember& member) {
    return mean_auc(scores_of(evaluation, feature_probe, member.name, k));
  });
  const double widest = l0_of(std::ranges::max(evaluation.members, {}, l0_of));
  for (const auto& [name, auc] : baselines_of(evaluation)) {
    document.facts({{name, figure(auc)}});
    chart.series.push_back({name, Series::Mark::dashes, {{0, auc}, {widest, auc}}});
  }
  std::vector<ProbeScore> controls = evaluation.probes;
  std::erase_if(controls, [](const ProbeScore& each) { return each.probe != shuffled_probe; });
  document.facts({{"shuffled labels", fmt::format("{}, with {} features", figure(mean_auc(controls)), k)}})
      .chart("probes", chart);
}

}  // namespace

bool Evaluation::is_whole() const {
  const auto has_scores = [&](const EvaluatedMember& member) {
    return member.scores.has_value() == members.front().scores.has_value() && std::ranges::all_of(ks, [&](Index k) {
             return scores_of(*this, feature_probe, member.name, k).size() == tasks.size();
           });
  };
  return !members.empty() && ks.empty() == tasks.empty() && std::ranges::all_of(members, has_scores);
}

Document evaluation_overview(const Evaluation& evaluation) {
  Document document;
  if (!evaluation.tasks.empty()) {
    const std::vector<Index> copies = column(evaluation.tasks, &ProbedTask::copies);
    const Index all_copies = std::reduce(copies.begin(), copies.end());
    document.text(fmt::format(
        "Each AUC is the mean over {} task{}, on texts that the probe has not seen; 0.5 is chance.{}",
        evaluation.tasks.size(), evaluation.tasks.size() == 1 ? "" : "s",
        all_copies == 0
            ? ""
            : fmt::format(" {} test texts repeat another text, and are left out.", with_commas(all_copies))));
  }
  document.table(member_table(evaluation));
  if (!evaluation.tasks.empty()) add_probe_results(document, evaluation);
  if (evaluation.members.front().scores) {
    document.chart(
        "kl", against_l0(evaluation, "KL", [](const auto& each) { return each.scores.value().spliced.spliced_kl; }));
  }
  for (const EvaluatedMember& member : evaluation.members) {
    if (member.scores && !member.scores.value().health.passed)
      document.warning(member.name + " FAILED the health check");
  }
  return document;
}

Document task_table(const Evaluation& evaluation) {
  const Index fewest = evaluation.ks.front();
  const Index most = evaluation.ks.back();
  Table table{{"task", "test texts", "words", "raw activations", fmt::format("{} features", most), "dictionary",
               "its most telling feature", fmt::format("AUC of {}", fewest)}};
  const auto shown = [](const ProbeScore& score) {
    return fmt::format("{} ± {}", figure(score.auc), figure(score.error));
  };
  for (const ProbedTask& task : evaluation.tasks) {
    const auto best = [&](std::string_view probe, Nullable<Index> k,
                          const std::string* source = nullptr) -> const ProbeScore& {
      return *std::ranges::max_element(evaluation.probes, {}, [&](const ProbeScore& each) {
        return each.task == task.name && each.probe == probe && each.k == k &&
                       (source == nullptr || each.source == *source)
                   ? each.auc
                   : -1;
      });
    };
    const ProbeScore& sparse = best(feature_probe, most);
    const std::string first =
        sparse.features.empty() ? ""
                                : fmt::format("{} {}", sparse.features[0], sparse.names.empty() ? "" : sparse.names[0]);
    table.push_back({task.name, with_commas(task.test), shown(best(word_probe, {})), shown(best(activation_probe, {})),
                     shown(sparse), sparse.source, first, figure(best(feature_probe, fewest, &sparse.source).auc)});
  }
  Document document;
  document.text("Each task has its best dictionary, and its best hook. ± is one standard error. probes.csv has all.")
      .table(table);
  for (const std::string& reason : evaluation.skipped) document.text(fmt::format("Passed over: {}.", reason));
  return document;
}

std::string probe_table(const Evaluation& evaluation) {
  std::string text = csv_row({"task", "probe", "source", "k", "auc", "error", "auc_with_copies", "features", "name"});
  for (const ProbeScore& each : evaluation.probes) {
    text += csv_row({each.task, each.probe, each.source, each.k ? fmt::to_string(each.k.value()) : "",
                     figure(each.auc, 5), figure(each.error, 5), figure(each.auc_with_copies, 5),
                     fmt::to_string(fmt::join(each.features, " ")), each.names.empty() ? "" : each.names.front()});
  }
  return text;
}

}  // namespace mechgraph
