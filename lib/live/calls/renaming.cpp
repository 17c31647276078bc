#include "live/calls/renaming.hpp"

#include "features/pipeline/results.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {

Options Renaming::options() {
  return {integer_option("family", family, 0, max_features, "none", "the family to name"),
          integer_option("feature", feature, 0, max_features, "none", "or the feature to name")};
}

void Renaming::apply(const Communicator& comm, const Destination& run) {
  comm.agree([&] {
    if (family.has_value() == feature.has_value()) bad_input("mechgraph rename needs either --family or --feature");
    name = checked_name(name);
  });
  Output out(comm, run, run_format);
  take_up_names(out, NameRow{kind(), number(), name});
  report = write_run_report(out, run.folder);
}

}  // namespace mechgraph
