BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE api_key (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	tenant_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	prefix VARCHAR NOT NULL, 
	key_hash VARCHAR NOT NULL, 
	scopes JSON, 
	dataset_ids JSON, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT fk_api_key_tenant_id FOREIGN KEY(tenant_id) REFERENCES tenant (id) ON DELETE CASCADE
);
INSERT INTO "api_key" VALUES(1,1,'First key','es_5d11282c','627df4891338220436846134d4f2e766f5de15dbc6d9205e31debfa8841cce40',NULL,NULL,1798273398408233654);
INSERT INTO "api_key" VALUES(2,2,'harness','es_c4d1f93f','e7f4b0d150d817621b0f6438ff74f93daa2e7c0cc0294e2050a7b7c0bd6e7a61',NULL,NULL,1798273398599258020);
CREATE TABLE app_user (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	email VARCHAR NOT NULL, 
	full_name VARCHAR NOT NULL, 
	password_hash VARCHAR NOT NULL, 
	is_instance_admin BOOLEAN NOT NULL
);
INSERT INTO "app_user" VALUES(1,'member-70c7a3@example.com','','$argon2id$v=19$m=65536,t=3,p=4$6JqbBUSPMpgMumKyzqryPg$R/69V3jNZl/gU6XAsnETinRjDp0pPaEfVpDkHk1ngI4',0);
CREATE TABLE browser_session (
	token_hash VARCHAR NOT NULL, 
	user_id INTEGER NOT NULL, 
	expires_at BIGINT NOT NULL, 
	CONSTRAINT pk_browser_session PRIMARY KEY (token_hash), 
	CONSTRAINT fk_browser_session_user_id FOREIGN KEY(user_id) REFERENCES app_user (id) ON DELETE CASCADE
);
INSERT INTO "browser_session" VALUES('258259470da2542d5890ec025a50d93400448b4fdbb9416b18d579c58618ad69',1,1799483001277969390);
CREATE TABLE case_version (
	set_id INTEGER NOT NULL, 
	case_id VARCHAR NOT NULL, 
	added_in INTEGER NOT NULL, 
	removed_in INTEGER NOT NULL, 
	position BIGINT NOT NULL, 
	archived BOOLEAN NOT NULL, 
	source_kind VARCHAR NOT NULL, 
	trace_id VARCHAR, 
	content_hash VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	CONSTRAINT pk_case_version PRIMARY KEY (set_id, case_id, added_in), 
	CONSTRAINT fk_case_version_set_id FOREIGN KEY(set_id) REFERENCES eval_set (id) ON DELETE CASCADE
);
INSERT INTO "case_version" VALUES(1,'c1',1,2147483647,1024,0,'hand_written',NULL,'6ff12ab19a0a074827f0ce6986221d08','{"id":"c1","input":"Question c1","expected_tools":[],"reference":"Yes","tags":["refunds"],"source":{"kind":"hand_written"}}');
INSERT INTO "case_version" VALUES(1,'c2',1,2,2048,0,'hand_written',NULL,'ef0c10a68c0016afb060c7186730eba9','{"id":"c2","input":"Question c2","expected_tools":[],"reference":"Yes","tags":["refunds"],"source":{"kind":"hand_written"}}');
INSERT INTO "case_version" VALUES(1,'c3',1,2147483647,3072,0,'hand_written',NULL,'823e4f4c6aebb9b4d05864b4a1971b46','{"id":"c3","input":[{"role":"user","content":"Où est ma commande ? 📦"}],"expected_tools":[],"tags":[],"source":{"kind":"hand_written"}}');
INSERT INTO "case_version" VALUES(1,'gone',1,3,4096,0,'hand_written',NULL,'a6bcc25ea9f358e51234281791212fd3','{"id":"gone","input":"Question gone","expected_tools":[],"tags":[],"source":{"kind":"hand_written"}}');
INSERT INTO "case_version" VALUES(1,'c2',2,2147483647,2048,0,'hand_written',NULL,'10025888ebb79d210fec05f149537bd4','{"id":"c2","input":"Question c2","expected_tools":["lookup_order"],"reference":"Yes","tags":["refunds"],"source":{"kind":"hand_written"},"metadata":{"level":2.5}}');
INSERT INTO "case_version" VALUES(1,'gone',3,2147483647,4096,1,'hand_written',NULL,'a6bcc25ea9f358e51234281791212fd3','{"id":"gone","input":"Question gone","expected_tools":[],"tags":[],"source":{"kind":"hand_written"},"status":"ARCHIVED"}');
INSERT INTO "case_version" VALUES(1,'trace-0000000000000001',4,2147483647,5120,0,'trace','00000000000000010000000000000001','4e0a9e217ede57421bd97e36a5b9f8c3','{"id":"trace-0000000000000001","input":"Hello","expected_tools":[],"tags":[],"source":{"kind":"trace","trace_id":"00000000000000010000000000000001"}}');
INSERT INTO "case_version" VALUES(2,'c1',1,2147483647,1024,0,'hand_written',NULL,'e0dc45cf82b94c4a8f44246663eff98b','{"id":"c1","input":"Question c1","expected_tools":[],"tags":[],"source":{"kind":"hand_written"}}');
CREATE TABLE dataset (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	tenant_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	CONSTRAINT fk_dataset_tenant_id FOREIGN KEY(tenant_id) REFERENCES tenant (id) ON DELETE CASCADE
);
INSERT INTO "dataset" VALUES(1,1,'default');
INSERT INTO "dataset" VALUES(2,2,'default');
CREATE TABLE definition_run (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	definition_id INTEGER NOT NULL, 
	run_pk INTEGER NOT NULL, 
	counts JSON NOT NULL, 
	members JSON NOT NULL, 
	CONSTRAINT fk_definition_run_definition_id FOREIGN KEY(definition_id) REFERENCES eval_definition (id) ON DELETE CASCADE, 
	CONSTRAINT fk_definition_run_run_pk FOREIGN KEY(run_pk) REFERENCES run (id) ON DELETE CASCADE
);
INSERT INTO "definition_run" VALUES('harness','','',1798273400388114945,1,1,3,'{"tp":2,"fp":2}','{"tp":[["c1",0],["c2",0]],"fp":[["c3",0],["trace-0000000000000001",0]]}');
CREATE TABLE endpoint (
	tenant_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	url VARCHAR NOT NULL, 
	key_env VARCHAR, 
	CONSTRAINT pk_endpoint PRIMARY KEY (tenant_id, name), 
	CONSTRAINT fk_endpoint_tenant_id FOREIGN KEY(tenant_id) REFERENCES tenant (id) ON DELETE CASCADE
);
INSERT INTO "endpoint" VALUES(2,'bot','http','http://127.0.0.1:38485',NULL);
INSERT INTO "endpoint" VALUES(2,'openai','openai','http://127.0.0.1:38485',NULL);
CREATE TABLE eval_definition (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset_id INTEGER NOT NULL, 
	agent VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	config JSON NOT NULL, 
	CONSTRAINT fk_eval_definition_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "eval_definition" VALUES('harness','','',1798273400358422832,1,2,'support-triage','resolution','{"type":"classification","prediction":{"source":"timeline_last_agent_json","field":"resolved"},"groundTruth":{"source":"tags_contains","tag":"refunds"},"metrics":["f1","accuracy"],"primaryMetric":"f1"}');
CREATE TABLE eval_set (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	newest INTEGER NOT NULL, 
	tag_counts JSON, 
	deleted_at BIGINT, 
	CONSTRAINT fk_eval_set_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "eval_set" VALUES('harness','','',1798273398649245060,1,2,'core',4,'{"refunds":2}',NULL);
INSERT INTO "eval_set" VALUES('harness','','',1798273400403274658,2,2,'deleted',1,'{}',1798273400441556238);
CREATE TABLE evaluator (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	data_type VARCHAR, 
	description VARCHAR, 
	categories JSON, 
	min_value DOUBLE, 
	max_value DOUBLE, 
	pass_threshold DOUBLE, 
	higher_is_better BOOLEAN NOT NULL, 
	criteria VARCHAR, 
	CONSTRAINT fk_evaluator_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "evaluator" VALUES(1,2,'correct',NULL,NULL,NULL,NULL,NULL,NULL,1,NULL);
INSERT INTO "evaluator" VALUES(2,2,'exact',NULL,NULL,NULL,NULL,NULL,NULL,1,NULL);
INSERT INTO "evaluator" VALUES(3,2,'ok',NULL,NULL,NULL,NULL,NULL,NULL,1,NULL);
INSERT INTO "evaluator" VALUES(4,2,'tone',NULL,NULL,NULL,NULL,NULL,NULL,1,'Is it kind?');
INSERT INTO "evaluator" VALUES(5,2,'useful','BOOLEAN',NULL,NULL,NULL,NULL,NULL,1,NULL);
INSERT INTO "evaluator" VALUES(7,2,'resolution',NULL,NULL,NULL,NULL,NULL,NULL,1,NULL);
CREATE TABLE job (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_pk INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	cancelled BOOLEAN NOT NULL, 
	request JSON NOT NULL, 
	reads_traces BOOLEAN NOT NULL, 
	done INTEGER NOT NULL, 
	total INTEGER NOT NULL, 
	error VARCHAR, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	lease_until BIGINT, 
	claims INTEGER NOT NULL, 
	CONSTRAINT fk_job_run_pk FOREIGN KEY(run_pk) REFERENCES run (id) ON DELETE CASCADE
);
INSERT INTO "job" VALUES('harness','','',1798273398984683752,1,3,'run','completed',0,'{"max_concurrency":4,"timeout":60,"endpoint":"bot","run_name":"r","version":null,"model":null,"system_prompt":null,"trials":1,"checks":["exact"],"metadata":null}',1,4,4,NULL,0,0,NULL,1);
INSERT INTO "job" VALUES('harness','','',1798273399245656978,2,3,'judge','completed',0,'{"max_concurrency":4,"timeout":60,"score_name":"ok","criteria":"Kind","llm_provider":"openai","llm_name":"tiny"}',1,4,4,NULL,40,12,NULL,1);
CREATE TABLE login_attempt (
	id INTEGER NOT NULL, 
	email VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT pk_login_attempt PRIMARY KEY (id)
);
INSERT INTO "login_attempt" VALUES(1,'nobody@example.com','127.0.0.1',1798273401348859686);
CREATE TABLE membership (
	user_id INTEGER NOT NULL, 
	tenant_id INTEGER NOT NULL, 
	role VARCHAR NOT NULL, 
	CONSTRAINT pk_membership PRIMARY KEY (user_id, tenant_id), 
	CONSTRAINT fk_membership_tenant_id FOREIGN KEY(tenant_id) REFERENCES tenant (id) ON DELETE CASCADE, 
	CONSTRAINT fk_membership_user_id FOREIGN KEY(user_id) REFERENCES app_user (id) ON DELETE CASCADE
);
INSERT INTO "membership" VALUES(1,2,'member');
CREATE TABLE oauth_client (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	registration JSON NOT NULL, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT pk_oauth_client PRIMARY KEY (id)
);
INSERT INTO "oauth_client" VALUES('5e139543-1183-459e-80f7-f5abb27584e8','Editor','{"response_types":["code"],"scope":"evals:read traces:read logs:read","client_name":"Editor","redirect_uris":["http://127.0.0.1:1/callback"],"token_endpoint_auth_method":"none","grant_types":["authorization_code","refresh_token"],"application_type":"native","client_id":"5e139543-1183-459e-80f7-f5abb27584e8","client_id_issued_at":1798273400}',1798273401000331395);
CREATE TABLE oauth_grant (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	client_id VARCHAR NOT NULL, 
	user_id INTEGER NOT NULL, 
	tenant_id INTEGER NOT NULL, 
	scopes JSON NOT NULL, 
	request JSON NOT NULL, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT fk_oauth_grant_client_id FOREIGN KEY(client_id) REFERENCES oauth_client (id) ON DELETE CASCADE, 
	CONSTRAINT fk_oauth_grant_tenant_id FOREIGN KEY(tenant_id) REFERENCES tenant (id) ON DELETE CASCADE, 
	CONSTRAINT fk_oauth_grant_user_id FOREIGN KEY(user_id) REFERENCES app_user (id) ON DELETE CASCADE
);
INSERT INTO "oauth_grant" VALUES(1,'5e139543-1183-459e-80f7-f5abb27584e8',1,2,'["evals:read","traces:read","logs:read"]','{"client_id":"5e139543-1183-459e-80f7-f5abb27584e8","redirect_uri":"http://127.0.0.1:1/callback","explicit":false,"code_challenge":"w1TpKUdYE9hUAcNSeeSRFioHDxfUxuHho_JHAfZ_vDM","scope":"evals:read traces:read logs:read","state":"s"}',1798273401327407672);
CREATE TABLE oauth_token (
	token_hash VARCHAR NOT NULL, 
	grant_id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	scopes JSON NOT NULL, 
	expires_at BIGINT NOT NULL, 
	spent BOOLEAN NOT NULL, 
	CONSTRAINT pk_oauth_token PRIMARY KEY (token_hash), 
	CONSTRAINT fk_oauth_token_grant_id FOREIGN KEY(grant_id) REFERENCES oauth_grant (id) ON DELETE CASCADE
);
INSERT INTO "oauth_token" VALUES('5f52732ea87d1b4455ef143a4f45f5468bc65913fe0f5d9cd4d2c5a687902702',1,'code','["evals:read","traces:read","logs:read"]',1798273701328982206,1);
INSERT INTO "oauth_token" VALUES('365d5ab6cc21b29df542f94f7637bf7bd4e73d81ce07318c80d1176d210d3543',1,'access','["evals:read","traces:read","logs:read"]',1798277001341916779,0);
INSERT INTO "oauth_token" VALUES('2fd7f615cebb3302e94804372a6f8579523f6efe7f13992277f9eaba7dbcb7c6',1,'refresh','["evals:read","traces:read","logs:read"]',1800865401343064769,0);
CREATE TABLE revision (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	set_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	summary VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	description VARCHAR, 
	set_metadata JSON, 
	eval_id BIGINT, 
	trace INTEGER NOT NULL, 
	upload INTEGER NOT NULL, 
	hand_written INTEGER NOT NULL, 
	added INTEGER NOT NULL, 
	removed INTEGER NOT NULL, 
	changed INTEGER NOT NULL, 
	CONSTRAINT pk_revision PRIMARY KEY (set_id, number), 
	CONSTRAINT fk_revision_set_id FOREIGN KEY(set_id) REFERENCES eval_set (id) ON DELETE CASCADE
);
INSERT INTO "revision" VALUES('harness','','',1798273398649245060,1,1,'Created the set','support-triage','Refund questions','{"team":"support"}',NULL,0,0,4,4,0,0);
INSERT INTO "revision" VALUES('harness','','',1798273398676443210,1,2,'Edited c2','support-triage','Refund questions','{"team":"support"}',NULL,0,0,4,0,0,1);
INSERT INTO "revision" VALUES('harness','','',1798273398688265178,1,3,'Edited gone','support-triage','Refund questions','{"team":"support"}',NULL,0,0,3,0,0,1);
INSERT INTO "revision" VALUES('harness','','',1798273398744629517,1,4,'Added cases from traces','support-triage','Refund questions','{"team":"support"}',NULL,1,0,3,1,0,0);
INSERT INTO "revision" VALUES('harness','','',1798273400403274658,2,1,'Created the set','support-triage',NULL,NULL,NULL,0,0,1,1,0,0);
CREATE TABLE run (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset_id INTEGER NOT NULL, 
	run_id VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	agent_basis INTEGER NOT NULL, 
	version VARCHAR NOT NULL, 
	version_basis INTEGER NOT NULL, 
	set_name VARCHAR NOT NULL, 
	set_id INTEGER, 
	set_revision INTEGER, 
	status VARCHAR NOT NULL, 
	quiet_at BIGINT, 
	is_baseline BOOLEAN NOT NULL, 
	run_metadata JSON, 
	file_warnings JSON NOT NULL, 
	totals VARCHAR NOT NULL, 
	CONSTRAINT fk_run_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE, 
	CONSTRAINT fk_run_set_id FOREIGN KEY(set_id) REFERENCES eval_set (id) ON DELETE CASCADE
);
INSERT INTO "run" VALUES('harness','','',1798273398875173534,1,2,'a','support-triage',3,'a',3,'core',1,4,'completed',NULL,1,NULL,'[]','{"cases":3,"trials":5,"agent_errors":0,"passes":4,"failures":1,"pass_rate":0.8,"warnings":[],"evaluators":[{"name":"correct","results":5,"errors":0,"passes":4,"failures":1,"cases":3,"mean":0.8,"pass_rate":0.8,"interval":[0.28772119913695154,0.9753751525936376],"flaky":1,"pass_hat_k":{"1":0.8333333333333334},"pass_at_k":{"1":0.8333333333333334}}]}');
INSERT INTO "run" VALUES('harness','','',1798273398934218970,2,2,'b','support-triage',3,'b',3,'core',1,4,'completed',NULL,0,NULL,'[]','{"cases":3,"trials":3,"agent_errors":1,"passes":1,"failures":2,"pass_rate":0.3333333333333333,"warnings":[],"evaluators":[{"name":"correct","results":3,"errors":0,"passes":1,"failures":2,"cases":3,"mean":0.3333333333333333,"pass_rate":0.3333333333333333,"interval":[0.0614903152761605,0.7923450448735121],"flaky":0,"pass_hat_k":{"1":0.3333333333333333},"pass_at_k":{"1":0.3333333333333333}}]}');
INSERT INTO "run" VALUES('harness','','',1798273398981797772,3,2,'r','support-triage',3,'bot',3,'core',1,4,'completed',NULL,0,NULL,'[]','{"cases":4,"trials":4,"agent_errors":0,"passes":5,"failures":5,"pass_rate":0.5,"warnings":["exact gave no verdict on 2 of 4 results. They were skipped, or have a label that says neither pass nor fail, and its rate leaves them out."],"evaluators":[{"name":"exact","results":4,"errors":0,"passes":0,"failures":2,"cases":4,"mean":0.0,"pass_rate":0.0,"interval":[0.0,0.6576280471103807],"flaky":0,"pass_hat_k":{"1":0.0},"pass_at_k":{"1":0.0}},{"name":"ok","results":4,"errors":0,"passes":3,"failures":1,"cases":4,"mean":0.675,"pass_rate":0.75,"interval":[0.3006360524426366,0.9544139373553637],"flaky":0,"pass_hat_k":{"1":0.75},"pass_at_k":{"1":0.75}},{"name":"resolution","results":4,"errors":0,"passes":2,"failures":2,"cases":4,"mean":0.5,"pass_rate":0.5,"interval":[0.15003570882017148,0.8499642911798285],"flaky":0,"pass_hat_k":{"1":0.5},"pass_at_k":{"1":0.5}}]}');
INSERT INTO "run" VALUES('harness','','',1798273400415917565,4,2,'of-deleted','support-triage',3,'of-deleted',3,'deleted',2,1,'completed',NULL,0,NULL,'[]','{"cases":1,"trials":1,"agent_errors":0,"passes":1,"failures":0,"pass_rate":1.0,"warnings":[],"evaluators":[{"name":"correct","results":1,"errors":0,"passes":1,"failures":0,"cases":1,"mean":1.0,"pass_rate":1.0,"interval":[0.20654329147389294,1.0],"flaky":0,"pass_hat_k":{"1":1.0},"pass_at_k":{"1":1.0}}]}');
CREATE TABLE run_tally (
	run_pk INTEGER NOT NULL, 
	packed VARCHAR NOT NULL, 
	CONSTRAINT pk_run_tally PRIMARY KEY (run_pk), 
	CONSTRAINT fk_run_tally_run_pk FOREIGN KEY(run_pk) REFERENCES run (id) ON DELETE CASCADE
);
INSERT INTO "run_tally" VALUES(1,'[[[2,0,{"correct":[2,2,0,0,[1.0,1.0]]}],[2,0,{"correct":[2,1,1,0,[1.0,0.0]]}],[1,0,{"correct":[1,1,0,0,[1.0]]}]],{"c1":0,"c2":1,"c3":2},{"correct":[0.0,1.0]},[]]');
INSERT INTO "run_tally" VALUES(2,'[[[1,0,{"correct":[1,0,1,0,[0.0]]}],[1,0,{"correct":[1,1,0,0,[1.0]]}],[1,1,{}]],{"c1":0,"c2":1,"c3":2},{"correct":[0.0,1.0]},[]]');
INSERT INTO "run_tally" VALUES(3,'[[[1,0,{"exact":[1,0,1,0,[0.0]],"ok":[1,0,1,0,[0.0]],"resolution":[1,1,0,0,[1.0]]}],[1,0,{"exact":[1,0,1,0,[0.0]],"ok":[1,1,0,0,[0.9]],"resolution":[1,1,0,0,[1.0]]}],[1,0,{"exact":[1,0,0,0,[]],"ok":[1,1,0,0,[0.9]],"resolution":[1,0,1,0,[0.0]]}]],{"c1":0,"c2":1,"c3":2,"trace-0000000000000001":2},{"ok":[0.0,0.9],"exact":[0.0],"resolution":[0.0,1.0]},[]]');
INSERT INTO "run_tally" VALUES(4,'[[[1,0,{"correct":[1,1,0,0,[1.0]]}]],{"c1":0},{"correct":[1.0]},[]]');
CREATE TABLE run_upload (
	run_pk INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	CONSTRAINT pk_run_upload PRIMARY KEY (run_pk, digest), 
	CONSTRAINT fk_run_upload_run_pk FOREIGN KEY(run_pk) REFERENCES run (id) ON DELETE CASCADE
);
INSERT INTO "run_upload" VALUES(1,'6c231c7b187e7d20183a26345a42fc5efdee880515ea2768e14110c15b67d42d');
INSERT INTO "run_upload" VALUES(2,'720461203166e751f8ff45e1fa954a902e83f5084882a9861b6c352a3e3fc379');
INSERT INTO "run_upload" VALUES(4,'abc2fac6153a0f6ec86d9c10a45701a386be7ed73976089e60d6555a33b3f5d3');
CREATE TABLE score (
	username VARCHAR NOT NULL, 
	user_email VARCHAR NOT NULL, 
	user_full_name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dataset_id INTEGER NOT NULL, 
	run_pk INTEGER, 
	case_id VARCHAR, 
	trial INTEGER, 
	name VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	trace_id VARCHAR, 
	span_id VARCHAR NOT NULL, 
	digest VARCHAR, 
	value DOUBLE, 
	passed BOOLEAN, 
	number_decides BOOLEAN NOT NULL, 
	label VARCHAR, 
	error VARCHAR, 
	evaluator VARCHAR, 
	agent VARCHAR NOT NULL, 
	agent_basis INTEGER NOT NULL, 
	version VARCHAR NOT NULL, 
	version_basis INTEGER NOT NULL, 
	explanation VARCHAR, 
	data_type VARCHAR, 
	config_id BIGINT, 
	CONSTRAINT fk_score_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE, 
	CONSTRAINT fk_score_run_pk FOREIGN KEY(run_pk) REFERENCES run (id) ON DELETE CASCADE
);
INSERT INTO "score" VALUES('harness','','',1798273367353632896,1,2,NULL,NULL,NULL,'correct','harness','00000000000000010000000000000001','0000000000000001','34ae2667728a7340bb5fa221c83d3767',0.0,0,1,NULL,NULL,NULL,'support-triage',2,'unknown',0,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273367353632896,2,2,NULL,NULL,NULL,'correct','harness','00000000000000020000000000000002','0000000000000001','c80360e0be2c6e1185487c226ccc7acb',1.0,1,1,NULL,NULL,NULL,'support-triage',2,'unknown',0,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398888179898,3,2,1,'c1',0,'correct','harness',NULL,'',NULL,1.0,1,1,NULL,NULL,NULL,'support-triage',3,'a',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398888179898,4,2,1,'c1',1,'correct','harness',NULL,'',NULL,1.0,1,1,NULL,NULL,NULL,'support-triage',3,'a',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398888179898,5,2,1,'c2',0,'correct','harness',NULL,'',NULL,1.0,1,1,NULL,NULL,NULL,'support-triage',3,'a',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398888179898,6,2,1,'c2',1,'correct','harness',NULL,'',NULL,0.0,0,1,NULL,NULL,NULL,'support-triage',3,'a',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398888179898,7,2,1,'c3',0,'correct','harness',NULL,'',NULL,1.0,1,1,NULL,NULL,NULL,'support-triage',3,'a',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398936473873,8,2,2,'c1',0,'correct','harness',NULL,'',NULL,0.0,0,1,NULL,NULL,NULL,'support-triage',3,'b',3,'Wrong',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273398936473873,9,2,2,'c2',0,'correct','harness',NULL,'',NULL,1.0,1,1,NULL,NULL,NULL,'support-triage',3,'b',3,'Wrong',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273399191740985,10,2,3,'c1',0,'exact','harness','dfd9286bf2b7a1e548e95e9a5bc29a5d','','job-1',0.0,0,0,'fail',NULL,NULL,'support-triage',3,'bot',3,'The output is not the reference.',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273399203969078,11,2,3,'c2',0,'exact','harness','4b94eefe3ce842f3d3811693b72592f6','','job-1',0.0,0,0,'fail',NULL,NULL,'support-triage',3,'bot',3,'The output is not the reference.',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273399203969078,12,2,3,'c3',0,'exact','harness','30c7f680c12ab25c189c88fd40b45295','','job-1',NULL,NULL,0,'skipped',NULL,NULL,'support-triage',3,'bot',3,'The case has no reference.',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273399203969078,13,2,3,'trace-0000000000000001',0,'exact','harness','bc2886884fcdff640ccd8549b2994707','','job-1',NULL,NULL,0,'skipped',NULL,NULL,'support-triage',3,'bot',3,'The case has no reference.',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400190985320,14,2,3,'c3',0,'ok','judge','30c7f680c12ab25c189c88fd40b45295','','job-2',0.9,1,1,NULL,NULL,'tiny','support-triage',3,'bot',3,'Warm',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400205773050,15,2,3,'c1',0,'ok','judge','dfd9286bf2b7a1e548e95e9a5bc29a5d','','job-2',0.9,1,1,NULL,NULL,'tiny','support-triage',3,'bot',3,'Warm',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400205773050,16,2,3,'trace-0000000000000001',0,'ok','judge','bc2886884fcdff640ccd8549b2994707','','job-2',0.9,1,1,NULL,NULL,'tiny','support-triage',3,'bot',3,'Warm',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400205773050,17,2,3,'c2',0,'ok','judge','4b94eefe3ce842f3d3811693b72592f6','','job-2',0.9,1,1,NULL,NULL,'tiny','support-triage',3,'bot',3,'Warm',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400333415819,18,2,3,'c1',0,'ok','human','dfd9286bf2b7a1e548e95e9a5bc29a5d','',NULL,0.0,0,1,NULL,NULL,NULL,'support-triage',3,'bot',3,'Too curt','NUMERIC',NULL);
INSERT INTO "score" VALUES('harness','','',1798273400377162508,19,2,3,'c1',0,'resolution','judge','dfd9286bf2b7a1e548e95e9a5bc29a5d','',NULL,1.0,1,0,'pass',NULL,'classification','support-triage',3,'bot',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400377162508,20,2,3,'c2',0,'resolution','judge','4b94eefe3ce842f3d3811693b72592f6','',NULL,1.0,1,0,'pass',NULL,'classification','support-triage',3,'bot',3,NULL,NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400377162508,21,2,3,'c3',0,'resolution','judge','30c7f680c12ab25c189c88fd40b45295','',NULL,0.0,0,0,'fail',NULL,'classification','support-triage',3,'bot',3,'resolved is true, but the case is not tagged refunds.',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400377162508,22,2,3,'trace-0000000000000001',0,'resolution','judge','bc2886884fcdff640ccd8549b2994707','',NULL,0.0,0,0,'fail',NULL,'classification','support-triage',3,'bot',3,'resolved is true, but the case is not tagged refunds.',NULL,NULL);
INSERT INTO "score" VALUES('harness','','',1798273400419382541,23,2,4,'c1',0,'correct','harness',NULL,'',NULL,1.0,1,1,NULL,NULL,NULL,'support-triage',3,'of-deleted',3,NULL,NULL,NULL);
CREATE TABLE setup_link (
	token_hash VARCHAR NOT NULL, 
	lands_in VARCHAR NOT NULL, 
	CONSTRAINT pk_setup_link PRIMARY KEY (token_hash)
);
INSERT INTO "setup_link" VALUES('6dcd0a888385547734c863204b70f7f8cf34641b55617647fcf27b7a341f7d2e','default');
CREATE TABLE span (
	dataset_id INTEGER NOT NULL, 
	trace_id VARCHAR NOT NULL, 
	span_id VARCHAR NOT NULL, 
	parent_id VARCHAR, 
	name VARCHAR NOT NULL, 
	start_at BIGINT NOT NULL, 
	end_at BIGINT NOT NULL, 
	error VARCHAR, 
	role VARCHAR, 
	agent VARCHAR, 
	version VARCHAR, 
	operation VARCHAR, 
	tool VARCHAR, 
	input VARCHAR, 
	answer VARCHAR, 
	calls_tool BOOLEAN, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	origin VARCHAR NOT NULL, 
	attributes JSON NOT NULL, 
	events JSON NOT NULL, 
	CONSTRAINT pk_span PRIMARY KEY (dataset_id, trace_id, span_id), 
	CONSTRAINT fk_span_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "span" VALUES(2,'00000000000000020000000000000002','0000000000000001',NULL,'span 1',1798273337353633896,1798273338353633896,NULL,'agent','support-triage',NULL,'invoke_agent',NULL,NULL,NULL,NULL,0,0,'4f0175ea845e57c3b90a7e822bebe3f3','{"gen_ai.operation.name":"invoke_agent","gen_ai.agent.name":"support-triage"}','[]');
INSERT INTO "span" VALUES(2,'00000000000000010000000000000001','0000000000000002','0000000000000001','span 2',1798273337353634896,1798273338353634896,NULL,'tool','shop',NULL,'execute_tool','lookup_order',NULL,NULL,NULL,0,0,'4f0175ea845e57c3b90a7e822bebe3f3','{"gen_ai.operation.name":"execute_tool","gen_ai.tool.name":"lookup_order"}','[]');
INSERT INTO "span" VALUES(2,'00000000000000010000000000000001','0000000000000001',NULL,'span 1',1798273337353633896,1798273338353633896,NULL,'agent','support-triage',NULL,'invoke_agent',NULL,'Hello','Hi',0,0,0,'4f0175ea845e57c3b90a7e822bebe3f3','{"gen_ai.operation.name":"invoke_agent","gen_ai.agent.name":"support-triage","gen_ai.input.messages":"[{\"role\": \"user\", \"parts\": [{\"type\": \"text\", \"content\": \"Hello\"}]}]","gen_ai.output.messages":"[{\"role\": \"assistant\", \"parts\": [{\"type\": \"text\", \"content\": \"Hi\"}]}]"}','[]');
CREATE TABLE span_content (
	dataset_id INTEGER NOT NULL, 
	trace_id VARCHAR NOT NULL, 
	span_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	created_at BIGINT NOT NULL, 
	position INTEGER NOT NULL, 
	attributes JSON NOT NULL, 
	CONSTRAINT pk_span_content PRIMARY KEY (dataset_id, trace_id, span_id, digest), 
	CONSTRAINT fk_span_content_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "span_content" VALUES(2,'00000000000000020000000000000002','0000000000000001','830ffa506c90fb030afe9c4f8d49d9d0','gen_ai.client.inference.operation.details',1798273367353632896,0,'{"gen_ai.input.messages":"[{\"role\": \"user\", \"parts\": [{\"type\": \"text\", \"content\": \"Sent as a log record\"}]}]"}');
CREATE TABLE span_origin (
	dataset_id INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	resource JSON NOT NULL, 
	scope JSON NOT NULL, 
	CONSTRAINT pk_span_origin PRIMARY KEY (dataset_id, digest), 
	CONSTRAINT fk_span_origin_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "span_origin" VALUES(2,'4f0175ea845e57c3b90a7e822bebe3f3','{"service.name":"shop"}','{}');
CREATE TABLE tenant (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL
);
INSERT INTO "tenant" VALUES(1,'default');
INSERT INTO "tenant" VALUES(2,'shop');
CREATE TABLE trace (
	dataset_id INTEGER NOT NULL, 
	trace_id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	agent VARCHAR, 
	agent_span_id VARCHAR, 
	start_at BIGINT NOT NULL, 
	end_at BIGINT NOT NULL, 
	span_count INTEGER NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	agent_error VARCHAR, 
	tools JSON NOT NULL, 
	input VARCHAR, 
	answer VARCHAR, 
	CONSTRAINT pk_trace PRIMARY KEY (dataset_id, trace_id), 
	CONSTRAINT fk_trace_dataset_id FOREIGN KEY(dataset_id) REFERENCES dataset (id) ON DELETE CASCADE
);
INSERT INTO "trace" VALUES(2,'00000000000000010000000000000001','span 1','support-triage','0000000000000001',1798273337353633896,1798273338353634896,2,0,0,NULL,'["lookup_order"]','Hello','Hi');
INSERT INTO "trace" VALUES(2,'00000000000000020000000000000002','span 1','support-triage','0000000000000001',1798273337353633896,1798273338353633896,1,0,0,NULL,'[]','Sent as a log record',NULL);
CREATE TABLE trial (
	run_pk INTEGER NOT NULL, 
	case_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	trace_id VARCHAR, 
	agent_error VARCHAR, 
	latency_ms DOUBLE, 
	has_output BOOLEAN NOT NULL, 
	CONSTRAINT pk_trial PRIMARY KEY (run_pk, case_id, number), 
	CONSTRAINT fk_trial_run_pk FOREIGN KEY(run_pk) REFERENCES run (id) ON DELETE CASCADE
);
INSERT INTO "trial" VALUES(1,'c1',0,NULL,NULL,120.0,1);
INSERT INTO "trial" VALUES(1,'c1',1,NULL,NULL,120.0,1);
INSERT INTO "trial" VALUES(1,'c2',0,NULL,NULL,120.0,1);
INSERT INTO "trial" VALUES(1,'c2',1,NULL,NULL,120.0,1);
INSERT INTO "trial" VALUES(1,'c3',0,NULL,NULL,120.0,1);
INSERT INTO "trial" VALUES(2,'c3',0,NULL,'timeout',NULL,0);
INSERT INTO "trial" VALUES(2,'c1',0,NULL,NULL,NULL,1);
INSERT INTO "trial" VALUES(2,'c2',0,NULL,NULL,NULL,1);
INSERT INTO "trial" VALUES(3,'c1',0,'dfd9286bf2b7a1e548e95e9a5bc29a5d',NULL,5.5,1);
INSERT INTO "trial" VALUES(3,'c2',0,'4b94eefe3ce842f3d3811693b72592f6',NULL,6.7,1);
INSERT INTO "trial" VALUES(3,'c3',0,'30c7f680c12ab25c189c88fd40b45295',NULL,7.0,1);
INSERT INTO "trial" VALUES(3,'trace-0000000000000001',0,'bc2886884fcdff640ccd8549b2994707',NULL,7.0,1);
INSERT INTO "trial" VALUES(4,'c1',0,NULL,NULL,NULL,0);
CREATE TABLE trial_output (
	run_pk INTEGER NOT NULL, 
	case_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	tools_called JSON, 
	output JSON, 
	CONSTRAINT pk_trial_output PRIMARY KEY (run_pk, case_id, number), 
	CONSTRAINT fk_trial_output_run_pk FOREIGN KEY(run_pk, case_id, number) REFERENCES trial (run_pk, case_id, number) ON DELETE CASCADE
);
INSERT INTO "trial_output" VALUES(1,'c1',0,'["lookup_order"]','"Yes"');
INSERT INTO "trial_output" VALUES(1,'c1',1,'["lookup_order"]','"Yes"');
INSERT INTO "trial_output" VALUES(1,'c2',0,'["lookup_order"]','"Yes"');
INSERT INTO "trial_output" VALUES(1,'c2',1,'["lookup_order"]','"Yes"');
INSERT INTO "trial_output" VALUES(1,'c3',0,'["lookup_order"]','"Yes"');
INSERT INTO "trial_output" VALUES(2,'c1',0,NULL,'"No"');
INSERT INTO "trial_output" VALUES(2,'c2',0,NULL,'"No"');
INSERT INTO "trial_output" VALUES(3,'c1',0,NULL,'{"resolved":true}');
INSERT INTO "trial_output" VALUES(3,'c2',0,NULL,'{"resolved":true}');
INSERT INTO "trial_output" VALUES(3,'c3',0,NULL,'{"resolved":true}');
INSERT INTO "trial_output" VALUES(3,'trace-0000000000000001',0,NULL,'{"resolved":true}');
CREATE UNIQUE INDEX user_by_email ON app_user (email);
CREATE UNIQUE INDEX tenant_by_name ON tenant (name);
CREATE UNIQUE INDEX key_by_hash ON api_key (key_hash);
CREATE UNIQUE INDEX dataset_by_name ON dataset (tenant_id, name);
CREATE UNIQUE INDEX definition_by_name ON eval_definition (dataset_id, agent, name);
CREATE UNIQUE INDEX set_by_name ON eval_set (dataset_id, name) WHERE deleted_at IS NULL;
CREATE UNIQUE INDEX evaluator_by_name ON evaluator (dataset_id, name);
CREATE INDEX token_by_grant ON oauth_token (grant_id);
CREATE INDEX span_by_agent ON span (dataset_id, agent, operation, start_at) WHERE agent IS NOT NULL;
CREATE INDEX trace_by_agent ON trace (dataset_id, agent, start_at);
CREATE INDEX trace_by_time ON trace (dataset_id, start_at);
CREATE INDEX case_by_trace ON case_version (trace_id) WHERE trace_id IS NOT NULL;
CREATE INDEX case_in_order ON case_version (set_id, position, added_in, removed_in, archived);
CREATE UNIQUE INDEX run_by_name ON run (dataset_id, run_id);
CREATE INDEX run_by_set ON run (set_id, dataset_id, created_at);
CREATE INDEX run_by_set_name ON run (dataset_id, set_name, agent);
CREATE INDEX run_by_time ON run (dataset_id, created_at);
CREATE INDEX definition_run_by_run ON definition_run (run_pk);
CREATE INDEX job_by_lease ON job (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX job_by_run ON job (run_pk);
CREATE INDEX score_by_trace ON score (dataset_id, trace_id, name, passed) WHERE trace_id IS NOT NULL;
CREATE UNIQUE INDEX score_in_production ON score (dataset_id, name, created_at, digest) WHERE run_pk IS NULL;
CREATE UNIQUE INDEX score_in_run ON score (run_pk, case_id, trial, name, source, span_id);
CREATE INDEX trial_by_trace ON trial (trace_id) WHERE trace_id IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tenant',2);
INSERT INTO "sqlite_sequence" VALUES('dataset',2);
INSERT INTO "sqlite_sequence" VALUES('api_key',2);
INSERT INTO "sqlite_sequence" VALUES('eval_set',2);
INSERT INTO "sqlite_sequence" VALUES('score',23);
INSERT INTO "sqlite_sequence" VALUES('evaluator',7);
INSERT INTO "sqlite_sequence" VALUES('run',4);
INSERT INTO "sqlite_sequence" VALUES('job',2);
INSERT INTO "sqlite_sequence" VALUES('eval_definition',1);
INSERT INTO "sqlite_sequence" VALUES('definition_run',1);
INSERT INTO "sqlite_sequence" VALUES('app_user',1);
INSERT INTO "sqlite_sequence" VALUES('oauth_grant',1);
COMMIT;
