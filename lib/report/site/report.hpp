#pragma once

#include <functional>
#include <optional>

#include "io/published_paths.hpp"
#include "io/table.hpp"
#include "report/figures/svg.hpp"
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
  /// `name` made fit for files and addresses, and unlike any that this gave before.
  std::string unique_slug(std::string_view name);
  /// The page opens on the first link. `settings` go to the script. Returns the path of index.html.
  Path finish(Json settings = Json::object());

  /// Changes with the script, which reads only data of its own build.
  static std::string fingerprint();

 private:
  ReportFiles files_;
  Json links_ = Json::array();
  std::set<std::string> slugs_;
};

/// A view that is only text, tables and figures. All text stays text. Reports get published, so sentences and facts
/// lose the folders of their paths.
class Page {
 public:
  Page(Report& report, std::string_view name, std::string title);

  const std::string& id() const { return id_; }
  std::string route() const { return "page/" + id_; }

  void heading(const std::string& text) { add("heading", text); }
  void text(const std::string& text) { add("text", without_folders(text)); }
  void warning(const std::string& text) { add("warning", without_folders(text)); }
  void facts(std::vector<std::pair<std::string, std::string>> facts);
  /// The first row is the header. A cell is text, or `link_cell`.
  void table(const Json& rows) { add("table", rows); }
  /// Writes figures/ID-NAME.svg.
  void figure(std::string_view name, const std::optional<Figure>& figure);
  /// The paragraphs and tables of a study's .md file, if that is there.
  void study_text(const Path& file);
  /// Any block of web/blocks.js.
  void add(const std::string& kind, const Json& content) { blocks_.push_back({kind, content}); }

  void finish();

 private:
  Report* report_;
  std::string id_, title_;
  Json blocks_ = Json::array();
};

inline Json link_cell(const std::string& text, const std::string& address) {
  return {{"text", text}, {"href", address}};
}

/// For a link to a file, by its path from the report's folder.
std::string address_of(const Path& relative);

/// Gives `use` a JSON file of results. What that finds missing in it is bad input.
void reading_result(const Path& file, const std::function<void(const Json&)>& use);

/// A number of a result for a plot: NaN for null.
inline double plotted(const Json& number) {
  return number.is_number() ? number.get<double>() : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace mechgraph
