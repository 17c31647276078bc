#include "report/attribution/term_blocks.hpp"

#include "effects/results/current_names.hpp"

namespace mechgraph {

RunPages run_pages(Report& report, const std::map<std::string, Path>& runs) {
  RunPages pages;
  for (const auto& [dictionary, run] : runs) {
    if (std::string address = report.address_of_report(run); !address.empty()) pages[dictionary] = std::move(address);
  }
  return pages;
}

}  // namespace mechgraph
