#include "report/findings/evaluation_report.hpp"

#include "features/results/evaluation_summary.hpp"
#include "job/migrate/results.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

Path write_evaluation_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  const auto evaluation = read_result<Evaluation>(folder.summary());
  if (!evaluation.is_whole()) bad_input("{} is not as mechgraph wrote it: it lacks scores", folder.summary().string());
  Report report(out, place);
  Page page(report, "evaluation", "Dictionaries compared");
  page.text(
      "L0 is the mean number of features that are active on a token. KL is how far the model's predictions move when "
      "the "
      "dictionary's output replaces its activations. A probe is a logistic regression that tells labelled texts apart "
      "by "
      "their last token, and its AUC is the chance that it ranks two of them rightly.");
  page.append(evaluation_overview(evaluation));
  if (!evaluation.tasks.empty()) page.heading("Tasks").append(task_table(evaluation));
  page.finish();
  report.link("Evaluation", page.route());
  return report.finish();
}

}  // namespace mechgraph
