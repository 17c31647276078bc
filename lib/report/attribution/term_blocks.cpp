#include "report/attribution/term_blocks.hpp"

#include "effects/results/current_names.hpp"

namespace mechgraph {

RunPages run_pages(Report& report, const std::map<std::string, Path>& runs) {
  RunPages pages;
  for (const auto& [dictionary, run] : runs) {
    if (const Path page = ResultFolder{run}.report_page(); std::filesystem::exists(page))
      pages[dictionary] =
          address_of(std::filesystem::relative(page, std::filesystem::absolute(report.files().folder())));
  }
  return pages;
}

}  // namespace mechgraph
