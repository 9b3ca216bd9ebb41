#include "support/access_table.hpp"

#include <array>

namespace skua::test {
namespace {

constexpr Roles kOperators = role::kOperator | role::kSession;
constexpr Roles kAdmins = kOperators | role::kAdmin;
constexpr Roles kReaders = kAdmins | role::kRead;
constexpr Roles kWriters = kAdmins | role::kIngest;
constexpr Roles kLookers = kReaders | kWriters;
constexpr Roles kSearchers = kReaders | role::kFind;
constexpr Roles kPartners = role::kPartner | role::kRival;
constexpr Roles kTokens = kLookers | kSearchers | role::kSignals | kPartners;

constexpr auto kAccessRules = std::to_array<AccessRule>({
    // Open to all.
    {"GET", "/health", role::kAnyone},
    {"GET", "/", role::kAnyone},
    {"GET", "/console", role::kAnyone},
    {"GET", "/console/{page}", role::kAnyone},
    {"GET", "/assets/{asset}", role::kAnyone},
    {"POST", "/auth/v1/oauth2/token", role::kAnyone},
    {"POST", "/auth/v1/console/sessions", role::kAnyone},
    {"GET", "/openapi.json", kTokens},

    // Find and recommendations.
    {"GET", "/find/v1/{site}", kSearchers},
    {"GET", "/find/v1/{site}?snapshotId={snapshot}", kReaders},
    {"GET", "/find/v1/{site}/suggest?query=a", kSearchers},
    {"GET", "/find/v1/{site}/suggest?query=a&snapshotId={snapshot}", kReaders},
    {"GET", "/find/v1/{site}/stores", kSearchers},
    {"GET", "/find/v1/{site}/synonyms", kReaders},
    {"GET", "/find/v1/{site}/synonyms/{name}", kReaders},
    {"PUT DELETE", "/find/v1/{site}/synonyms/{name}", kAdmins},
    {"GET", "/find/v1/{site}/stopwords", kReaders},
    {"GET", "/find/v1/{site}/stopwords/{name}", kReaders},
    {"PUT DELETE", "/find/v1/{site}/stopwords/{name}", kAdmins},
    {"GET", "/find/v1/{site}/rules", kReaders},
    {"GET", "/find/v1/{site}/rules/{name}", kReaders},
    {"PUT DELETE", "/find/v1/{site}/rules/{name}", kAdmins},
    {"GET", "/recommend/v1/{site}/items-for-query?query=a", kSearchers},
    {"GET", "/recommend/v1/{site}/items-for-item?id=A", kSearchers},
    {"GET", "/recommend/v1/{site}/items-for-user?user=u", kReaders},
    {"GET", "/recommend/v1/{site}/trending", kSearchers},

    // Items.
    {"PUT PATCH SOCKET", "/streaming-ingest/v1/{site}/{itemType}", kWriters},
    {"DELETE", "/streaming-ingest/v1/{site}/{itemType}/{id}", kWriters},
    {"POST", "/streaming-ingest/v1/{site}/{itemType}/rehearsals", kWriters},
    {"POST", "/streaming-ingest/v1/{site}/{itemType}/field-sets", kWriters},
    {"POST", "/streaming-ingest/v1/{site}/{itemType}/syncs", kWriters},
    {"POST", "/streaming-ingest/v1/{site}/{itemType}/syncs/{id}/finish", kWriters},
    {"GET", "/streaming-view/v1/{site}/{itemType}", kReaders},
    {"GET", "/streaming-view/v1/{site}/{itemType}/{item}", kReaders},
    {"GET", "/streaming-view/v1/{site}/{itemType}/{item}/history", kReaders},
    {"GET SOCKET", "/streaming-delta/v1/{site}", kReaders},
    {"GET", "/streaming-status/v1/{site}/{batch}", kLookers},

    // Definitions and snapshots.
    {"GET", "/streaming-property/v1/{site}/collections", kLookers},
    {"POST", "/streaming-property/v1/{site}/collections", kAdmins},
    {"GET", "/streaming-property/v1/{site}/collections/{collection}", kLookers},
    {"DELETE", "/streaming-property/v1/{site}/collections/{id}", kAdmins},
    {"GET", "/streaming-property/v1/{site}/collections/{collection}/properties", kLookers},
    {"PUT", "/streaming-property/v1/{site}/collections/{id}/properties", kAdmins},
    {"GET", "/streaming-property/v1/{site}/collections/{collection}/properties/{name}", kLookers},
    {"PUT DELETE", "/streaming-property/v1/{site}/collections/{id}/properties/{name}", kAdmins},
    {"POST", "/streaming-property/v1/{site}/collections/{id}/publish", kAdmins},
    {"GET", "/streaming-snapshot/v1/{site}/snapshots", kLookers},
    {"POST", "/streaming-snapshot/v1/{site}/snapshots", kAdmins},
    {"GET", "/streaming-snapshot/v1/{site}/snapshots/{snapshot}", kLookers},
    {"DELETE", "/streaming-snapshot/v1/{site}/snapshots/{id}", kAdmins},
    {"GET", "/streaming-snapshot/v1/{site}/snapshots/{snapshot}/diff/{snapshot}", kReaders},
    {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/complete", kAdmins},
    {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/activate", kAdmins},
    {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/archive", kAdmins},

    // Failed batches and mappings.
    {"GET", "/batches/v1/{site}", kLookers},
    {"DELETE", "/batches/v1/{site}", kAdmins},
    {"GET", "/batches/v1/{site}/causes", kLookers},
    {"GET", "/batches/v1/{site}/failed", kLookers},
    {"GET", "/batches/v1/{site}/{batch}", kLookers},
    {"GET", "/batches/v1/{site}/{batch}/failed", kLookers},
    {"DELETE", "/batches/v1/{site}/{id}", kAdmins},
    {"DELETE", "/batches/v1/{site}/{id}/failed", kAdmins},
    {"GET", "/batches/v1/{site}/replays", kReaders},
    {"POST", "/batches/v1/{site}/replays", kAdmins},
    {"GET", "/batches/v1/{site}/replays/{id}", kReaders},
    {"PATCH", "/batches/v1/{site}/replays/{id}", kAdmins},
    {"POST", "/batches/v1/{site}/replays/{id}/pause", kAdmins},
    {"POST", "/batches/v1/{site}/replays/{id}/resume", kAdmins},
    {"POST", "/batches/v1/{site}/replays/{id}/cancel", kAdmins},
    {"GET", "/mappings/v1/{site}", kLookers},
    {"GET", "/mappings/v1/{site}/{name}", kLookers},
    {"GET", "/mappings/v1/{site}/{name}/versions", kLookers},
    {"PUT DELETE", "/mappings/v1/{site}/{name}", kAdmins},
    {"POST", "/mappings/v1/{site}/{name}/preview", kAdmins},
    {"POST", "/mappings/v1/{site}/preview", kAdmins},

    // Files.
    {"POST", "/imports/v1/{site}", kAdmins},
    {"GET", "/dataflows/v1/{site}", kAdmins},
    {"GET PUT DELETE", "/dataflows/v1/{site}/{name}", kAdmins},
    {"GET POST", "/dataflows/v1/{site}/{name}/runs", kAdmins},
    {"GET", "/dataflows/v1/{site}/{name}/files", kAdmins},

    // Partners.
    {"GET", "/partners/v1/{site}", kAdmins},
    {"GET", "/partners/v1/{site}/{partner}", kAdmins},
    {"PUT DELETE", "/partners/v1/{site}/{name}", kAdmins},
    {"POST", "/partners/v1/{site}/{name}/rotate", kAdmins},
    {"POST", "/partners/v1/{site}/{name}/suspend", kAdmins},
    {"POST", "/partners/v1/{site}/{name}/resume", kAdmins},
    {"GET", "/partners/v1/{site}/{partner}/fetches", kAdmins},
    {"GET", "/partners/v1/{site}/{partner}/checks", kAdmins},
    {"GET", "/feeds/v1/{site}/taxonomy", kPartners},
    {"GET", "/feeds/v1/{site}/taxonomy?partner={partner}", kAdmins | role::kPartner},
    {"GET", "/feeds/v1/{site}/products", kPartners},
    {"GET", "/feeds/v1/{site}/products?partner={partner}", kAdmins | role::kPartner},
    {"GET", "/feeds/v1/{site}/price-availability", kPartners},
    {"GET", "/feeds/v1/{site}/price-availability?partner={partner}", kAdmins | role::kPartner},
    {"GET", "/feeds/v1/{site}/deltas", kPartners},
    {"GET", "/feeds/v1/{site}/deltas?partner={partner}", kAdmins | role::kPartner},
    {"GET", "/feeds/v1/{site}/realtime?id=A", kPartners},
    {"GET", "/feeds/v1/{site}/realtime?id=A&partner={partner}", kAdmins | role::kPartner},
    {"GET", "/downloads/v1/{site}/{file}", role::kSignedUrl},

    // Signals.
    {"POST", "/signals/v1/{site}", kWriters | role::kSignals},
    {"POST", "/api/signals/{site}", kWriters | role::kSignals},
    {"POST", "/api/apps/{app}/signals/{site}", kWriters | role::kSignals},
    {"GET", "/signals/v1/{site}", kReaders},
    {"GET", "/signals/v1/{site}/schema", kLookers},
    {"PUT", "/signals/v1/{site}/schema", kAdmins},
    {"DELETE", "/signals/v1/{site}/users/{id}", kAdmins},
    {"DELETE", "/signals/v1/{site}/sessions/{id}", kAdmins},
    {"POST", "/signals/v1/{site}/sql", kReaders},
    {"GET", "/signals/v1/{site}/reports/{name}", kReaders},
    {"GET", "/signals/v1/{site}/jobs", kReaders},
    {"GET", "/signals/v1/{site}/jobs/{name}", kReaders},
    {"PUT DELETE", "/signals/v1/{site}/jobs/{name}", kAdmins},
    {"GET", "/signals/v1/{site}/learning", kReaders},
    {"PUT DELETE", "/signals/v1/{site}/learning", kAdmins},

    // Running a site.
    {"GET POST", "/auth/v1/{site}/clients", kAdmins},
    {"DELETE", "/auth/v1/{site}/clients/{id}", kAdmins},
    {"SOCKET", "/control/v1", kAdmins},
    {"GET", "/control/v1/{site}/actors", kAdmins},
    {"POST", "/control/v1/{site}/actors/pause", kAdmins},
    {"POST", "/control/v1/{site}/actors/resume", kAdmins},
    {"POST", "/control/v1/{site}/actors/restart", kAdmins},
    {"GET", "/control/v1/{site}/audit", kAdmins},
    {"GET", "/control/v1/{site}/sources", kAdmins},
    {"GET", "/control/v1/{site}/sinks", kAdmins},
    {"GET", "/control/v1/{site}/sinks/{name}/set-aside", kAdmins},
    {"POST", "/control/v1/{site}/sinks/{name}/pause", kAdmins},
    {"POST", "/control/v1/{site}/sinks/{name}/resume", kAdmins},
    {"POST", "/control/v1/{site}/sinks/{name}/restart", kAdmins},
    {"POST", "/control/v1/{site}/sinks/{name}/verify", kAdmins},
    {"POST", "/control/v1/{site}/sinks/{name}/resync", kAdmins},
    {"GET", "/control/v1/{site}/jobs", kAdmins},
    {"GET", "/control/v1/{site}/jobs/{name}", kAdmins},
    {"POST", "/control/v1/{site}/jobs/{name}/run", kAdmins},
    {"GET", "/alerts/v1/{site}", kAdmins},
    {"GET", "/metrics", kAdmins | role::kMonitor},

    // Running the server.
    {"POST", "/alerts/v1/{site}/test", kOperators},
    {"GET", "/sites/v1", kOperators},
    {"PUT", "/sites/v1/{site}", kOperators},
    {"GET", "/control/v1/actors", kOperators},
    {"GET", "/control/v1/audit", kOperators},
    {"GET PUT", "/control/v1/log-level", kOperators},
    {"POST", "/control/v1/reload", kOperators},
    {"GET PUT", "/control/v1/clock", kOperators},
    {"POST", "/control/v1/drain?wait=0", kOperators},
    {"GET DELETE", "/control/v1/drain", kOperators},
    {"GET", "/cluster/v1", kOperators},
    {"POST", "/cluster/v1/{site}/searches", role::kNode},
    {"GET", "/cluster/v1/{site}/learned/{name}", role::kNode},

    // With either of these, a session could outlive its end.
    {"POST", "/control/v1/backup", role::kOperator},
    {"POST", "/auth/v1/console/links", role::kOperator},

    {"DELETE", "/auth/v1/console/sessions", kOperators},
});

constexpr auto kMessageRules = std::to_array<MessageRule>({
    {R"({"type": "actors", "site": "{site}"})", kAdmins},
    {R"({"type": "sinks", "site": "{site}"})", kAdmins},
    {R"({"type": "jobs", "site": "{site}"})", kAdmins},
    {R"({"type": "audit", "site": "{site}"})", kAdmins},
    {R"({"type": "run", "site": "{site}", "job": "none"})", kAdmins},
    {R"({"type": "pause", "site": "{site}", "sink": "none"})", kAdmins},
    {R"({"type": "resume", "site": "{site}", "sink": "none"})", kAdmins},
    {R"({"type": "restart", "site": "{site}", "sink": "none"})", kAdmins},
    {R"({"type": "verify", "site": "{site}", "sink": "none"})", kAdmins},
    {R"({"type": "resync", "site": "{site}", "sink": "none"})", kAdmins},
    {R"({"type": "pause", "actor": "{site}/none"})", kAdmins},
    {R"({"type": "resume", "actor": "{site}/none"})", kAdmins},
    {R"({"type": "restart", "actor": "{site}/none"})", kAdmins},
    {R"({"path": "/control/v1/{site}/sinks"})", kAdmins},
    {R"({"type": "actors"})", kOperators},
    {R"({"type": "audit"})", kOperators},
    {R"({"type": "log-level"})", kOperators},
    {R"({"type": "log-level", "level": "info"})", kOperators},
    {R"({"type": "reload"})", kOperators},
    {R"({"type": "clock"})", kOperators},
    {R"({"type": "clock", "advance": "1s"})", kOperators},
    {R"({"type": "drain", "wait": 0})", kOperators},
    {R"({"type": "undrain"})", kOperators},
    {R"({"path": "/control/v1/audit"})", kOperators},
    {R"({"method": "POST", "path": "/control/v1/backup"})", role::kOperator},
});

}  // namespace

std::span<const AccessRule> access_rules() { return kAccessRules; }
std::span<const MessageRule> control_message_rules() { return kMessageRules; }

}  // namespace skua::test
