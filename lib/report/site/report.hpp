#pragma once

#include <functional>
#include <optional>

#include "io/published_paths.hpp"
#include "io/table.hpp"
#include "job/document/document.hpp"
#include "report/site/files.hpp"

namespace mechgraph {

/// A report: index.html, the script in web/ that shows it, and what that loads. Not collective.
class Report {
 public:
  /// `folder` is a name within `own`, and may be empty.
  Report(OwnFiles& own, const Path& folder);

  ReportFiles& files() { return files_; }
  /// An entry of the navigation bar. `route` is an address without its "#/".
  void link(const std::string& title, const std::string& route);
  /// `name` made fit for files and addresses, and unlike every earlier slug of this report.
  std::string unique_slug(std::string_view name);
  /// The address of the report within a folder of results, or empty if that has none.
  std::string address_of_report(const Path& results) const;
  /// The page opens on the first link. `settings` go to the script. Returns the path of index.html.
  Path finish(Json settings = Json::object());

  /// Changes with the script, which reads only data of its own build.
  static std::string fingerprint();
  /// Whether the folder has a finished report with this build's script.
  static bool is_of_this_build(const Path& folder);

 private:
  ReportFiles files_;
  Json links_ = Json::array();
  std::set<std::string> slugs_;
};

/// A document as a page of a report. Reports get published, so sentences and facts lose the folders of their paths.
class Page : public Document {
 public:
  Page(Report& report, std::string_view name, std::string title);

  const std::string& id() const { return id_; }
  std::string route() const { return "page/" + id_; }

  /// Writes the page, and figures/ID-NAME.svg for each drawing.
  void finish();

 private:
  Report* report_;
  std::string id_, title_;
};

/// For a link to a file, by its path from the report's folder.
std::string address_of(const Path& relative);

}  // namespace mechgraph
