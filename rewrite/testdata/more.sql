CREATE TABLE shops (id INT PRIMARY KEY, name VARCHAR(10) NOT NULL, region INT, rate DECIMAL(4,2)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO shops VALUES (1,'north',1,0.10), (2,'south',1,0.25), (3,'east',2,NULL), (4,'idle',NULL,1.00);
CREATE TABLE sales (id INT PRIMARY KEY, shop INT, day DATE NOT NULL, kind VARCHAR(10), state ENUM('open','done') NOT NULL, qty INT, amount DECIMAL(10,2) NOT NULL,
  huge BIGINT, wide DECIMAL(65,0), f DOUBLE, note TEXT, closed DATETIME, KEY (shop)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO sales VALUES (1,1,'2024-01-01','web','open',1,10.00,9223372036854775807,1,1e16,'x',NULL), (2,1,'2024-01-01','web','done',2,0.01,9223372036854775807,2,1,'x',NULL),
  (3,1,'2024-01-02','till','done',2,5.55,1,3,-1e16,'y','2024-01-03 10:00:00'), (4,2,'2024-01-02','till','open',NULL,7.25,NULL,NULL,1,NULL,NULL),
  (5,2,'2025-03-01',NULL,'done',5,1.10,5,5,NULL,'z',NULL), (6,3,'2025-03-01','web','done',NULL,2.00,6,6,2,'z',NULL), (7,NULL,'2025-03-01','web','open',3,3.00,7,7,3,NULL,NULL),
  (8,9,'2024-01-01','post','open',1,4.00,8,8,4,'x',NULL), (9,1,'2024-01-01','web','done',2,1.00,9,9,5,'x',NULL);
CREATE TABLE skewed (id INT PRIMARY KEY, shop INT, tag VARCHAR(10), state ENUM('open','done')) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO skewed SELECT 10 * a.id + b.id, CASE WHEN a.id < 8 THEN 1 WHEN b.id > 1 THEN 10 * (a.id - 8) + b.id END, 'north', 'open' FROM sales a, sales b;
CREATE TABLE daily (day DATE NOT NULL, shop INT, kind VARCHAR(10), n INT UNSIGNED NOT NULL, amount DECIMAL(20,2), qty BIGINT, counted INT, most DECIMAL(10,2))
  CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO daily SELECT day, shop, kind, COUNT(*), SUM(amount), SUM(qty), COUNT(qty), MAX(amount) FROM sales GROUP BY day, shop, kind;
CREATE TABLE regional (region INT, month INT, amount DECIMAL(20,2));
INSERT INTO regional SELECT h.region, MONTH(s.day), SUM(s.amount) FROM sales s JOIN shops h ON h.id = s.shop WHERE s.kind = 'web' GROUP BY 1, 2;
CREATE TABLE web (shop INT, n BIGINT);
INSERT INTO web SELECT shop, COUNT(*) FROM sales WHERE kind = 'web' GROUP BY shop;
CREATE TABLE rounded (shop INT, kind VARCHAR(10), amount DECIMAL(20,1)) CHARSET utf8mb4 COLLATE utf8mb4_bin;
CREATE TABLE parted (shop INT) PARTITION BY HASH (shop) PARTITIONS 2;
INSERT INTO parted VALUES (1), (2);
CREATE TABLE names (id INT PRIMARY KEY, gen VARCHAR(10) COLLATE utf8mb4_general_ci, uni VARCHAR(10) COLLATE utf8mb4_unicode_ci,
  u520 VARCHAR(10) COLLATE utf8mb4_unicode_520_ci, sv VARCHAR(10) COLLATE utf8mb4_swedish_ci, bin VARCHAR(30) COLLATE utf8mb4_bin, lat VARCHAR(10) CHARSET latin1,
  KEY (gen), KEY (uni), KEY (u520), KEY (sv), KEY (bin), KEY (lat)) CHARSET utf8mb4;
INSERT INTO names VALUES (1,'Ink','Ink','Ink','ssa','1','Ink'), (2,_utf8mb4 x'696EE284AA','ınk',_utf8mb4 x'696E6BC8BA','ßa','2 ','ÍNK'), (3,'ÍNK','１','ÍNK','1','03','x'),
  (4,'Tom','TOM','inks','x','abc','1'), (5,NULL,NULL,NULL,NULL,'4\n',NULL), (6,'2','2','2','2','9007199254740993','2'), (7,'','','','','',''), (8,'-','-','-','-','-1','-');
CREATE TABLE counters (id INT PRIMARY KEY, hits INT UNSIGNED NOT NULL, big BIGINT UNSIGNED NOT NULL, n INT, KEY (hits));
INSERT INTO counters VALUES (1,0,18446744073709551615,-5), (2,4294967295,1,1), (3,7,2,2), (-1,7,3,3);
CREATE TABLE articles (id INT PRIMARY KEY, a INT, title VARCHAR(40), body TEXT, KEY (a), FULLTEXT (title, body), FULLTEXT (title)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO articles VALUES (1,1,'pear','one apple'), (2,2,'apple','apple after apple'), (3,2,'plum','jam'), (4,NULL,NULL,NULL), (5,3,'apple pie','sweet');
CREATE TABLE logins (id INT PRIMARY KEY, at BIGINT, KEY (at));
INSERT INTO logins VALUES (1,1704067200), (2,1704153599), (3,1704153600), (4,-5), (5,NULL), (6,0), (7,1704067199);
CREATE TABLE wide_text (id INT PRIMARY KEY, v VARCHAR(10), KEY (v)) CHARSET utf16;
INSERT INTO wide_text VALUES (1, _utf16 x'6162'), (2, 'ab');
CREATE TABLE padded (id INT PRIMARY KEY, z INT(4) ZEROFILL, KEY (z));
INSERT INTO padded VALUES (1,7), (2,12), (3,30);
CREATE TABLE headlines (id INT PRIMARY KEY, title VARCHAR(20), KEY (title), FULLTEXT (title));
INSERT INTO headlines VALUES (1,'pear'), (2,'apple'), (3,'plum');
CREATE TABLE paths (id INT PRIMARY KEY, bin VARCHAR(10) COLLATE utf8mb4_bin, uni VARCHAR(10) COLLATE utf8mb4_unicode_ci, KEY (bin), KEY (uni)) CHARSET utf8mb4;
INSERT INTO paths VALUES (1,'my😀','my😀'), (2,'my\t','my\t'), (3,'my','My'), (4,'mx','mx'), (5,'mz','mz'), (6,NULL,NULL), (7,'a','a'), (8,'b','b'), (9,'x','x');
CREATE TABLE listed (id INT PRIMARY KEY, e ENUM('low','mid') NOT NULL, price DECIMAL(10,2), KEY (e), KEY (price)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO listed VALUES (1,'low',1.25), (2,'mid',NULL);
CREATE TABLE halves (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
INSERT INTO halves VALUES (1), (2), (3);
CREATE TABLE doubles (id DOUBLE PRIMARY KEY, a INT);
INSERT INTO doubles VALUES (0.5,1), (1.5,2);
CREATE VIEW many AS SELECT COUNT(*) n FROM u WHERE c > 100;
CREATE VIEW few AS SELECT COUNT(*) n FROM u WHERE c < 300;
CREATE TABLE shifts (id INT PRIMARY KEY, starts TIME(2) NOT NULL);
INSERT INTO shifts VALUES (1,'10:00:00'), (2,'11:00:00');
CREATE TABLE fine (id DECIMAL(30,20) PRIMARY KEY, a INT);
INSERT INTO fine VALUES (1,7), (1.00000000000000000001,7);
CREATE VIEW ranked AS SELECT t.b DIV 2 half, w.e + 1 next FROM t LEFT JOIN w ON w.id = t.a ORDER BY t.b DESC;
CREATE TABLE visits (id INT PRIMARY KEY, a INT, at DATETIME NOT NULL);
INSERT IGNORE INTO visits VALUES (1, 1, '0000-00-00'), (2, 1, '2024-01-01'), (3, 2, '2024-01-01'), (4, 2, '2024-02-01');
CREATE TABLE hours (id INT PRIMARY KEY, opens TIME NOT NULL, KEY (opens));
INSERT INTO hours VALUES (1, '09:00'), (2, '10:00'), (3, '11:00');
CREATE TABLE loose (n INT, a INT, b INT, note VARCHAR(10), UNIQUE KEY (n), KEY (a, b));
INSERT INTO loose VALUES (NULL, 1, 1, 'x'), (NULL, 2, 2, 'y'), (3, 1, 3, 'z'), (4, 2, 4, NULL);
CREATE TABLE bytes (id INT PRIMARY KEY, v VARBINARY(10));
INSERT INTO bytes VALUES (1, 'é'), (2, 'a');
CREATE TABLE lone (id INT PRIMARY KEY, a INT) ENGINE = MyISAM;
INSERT INTO lone VALUES (1, 1);
CREATE TABLE flags (id INT PRIMARY KEY, a INT, lit BIT(1));
INSERT INTO flags VALUES (1, 1, 0), (2, 1, 1), (3, 2, 1);
CREATE TABLE initials (id INT PRIMARY KEY, v CHAR(1), KEY (v)) CHARSET utf8mb4;
INSERT INTO initials VALUES (1, 'a'), (2, 'ß');
CREATE TABLE prefixed (id INT PRIMARY KEY, v VARCHAR(9) COLLATE utf8mb4_bin, head VARCHAR(2) AS (LEFT(v, 2)), KEY (v), KEY (head)) CHARSET utf8mb4;
INSERT INTO prefixed (id, v) VALUES (1, 'tom'), (2, 'TOM');
CREATE TABLE priced (id INT PRIMARY KEY, k INT, j JSON, net DECIMAL(10,2), at DATETIME, name VARCHAR(20) AS (JSON_UNQUOTE(JSON_EXTRACT(j, '$.s'))),
  gross DECIMAL(10,2) AS (net * 1.19), day DATE AS (DATE(at)), KEY (k), KEY (name), KEY (gross), KEY (day)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO priced (id, k, j, net, at) VALUES (1, 1, '{"s":"a"}', 1.01, '2024-01-01 10:00'), (2, 2, '{"s":"A"}', 5, '2024-01-02 10:00');
CREATE TABLE stamped (id INT PRIMARY KEY, k INT, ts TIMESTAMP NULL, day DATE AS (DATE(ts)), KEY (k), KEY (day));
INSERT INTO stamped (id, k, ts) VALUES (1, 1, '2024-01-01 20:00'), (2, 2, '2024-01-05');
CREATE TABLE codes (k VARCHAR(9) PRIMARY KEY) CHARSET utf8mb4;
CREATE TABLE coded (id INT PRIMARY KEY, k CHAR(4) NOT NULL, FOREIGN KEY (k) REFERENCES codes (k)) CHARSET utf8mb4;
INSERT INTO codes VALUES ('a   ');
INSERT IGNORE INTO coded VALUES (1, 'a');
CREATE TABLE stamped_twice (id INT PRIMARY KEY, k INT, ts TIMESTAMP NULL, day DATE AS (DATE(ts)), n INT AS (DAYOFMONTH(day)), KEY (k), KEY (n));
CREATE TABLE trades (id INT PRIMARY KEY, k INT, price DECIMAL(30,18), amount DECIMAL(30,18), weight FLOAT, KEY (k));
INSERT INTO trades VALUES (1, 1, 1.5, 2, 76.4), (2, 1, 2.5, 3, 1);
CREATE TABLE autumn (id INT PRIMARY KEY, g INT, ts TIMESTAMP NULL, KEY (ts), KEY (g));
INSERT INTO autumn VALUES (1, 1, FROM_UNIXTIME(1730611800)), (2, 1, FROM_UNIXTIME(1730612700)), (3, 1, FROM_UNIXTIME(1730614500)), (4, 2, FROM_UNIXTIME(1730615400));

CREATE TABLE triples (id INT PRIMARY KEY, a INT, b INT, c INT, KEY (a, b, c));
INSERT INTO triples VALUES (1, 1, 1, 2), (2, 3, 1, 4), (3, 3, 2, NULL);
CREATE TABLE turning (id INT PRIMARY KEY, a INT, b INT, c INT, KEY (a, b DESC, c));
INSERT INTO turning VALUES (1, 0, 4, 5), (2, 1, 4, 5);

CREATE TABLE successors (id INT PRIMARY KEY, a INT, c INT, g INT AS (a + 1), KEY (g, c));
INSERT INTO successors (id, a, c) VALUES (1, 1, 1), (2, 1, 2), (3, 1, 2);
CREATE TABLE kinds (kind VARCHAR(10), n BIGINT NOT NULL, KEY (kind)) CHARSET utf8mb4 COLLATE utf8mb4_bin;
INSERT INTO kinds SELECT kind, COUNT(*) FROM rounded GROUP BY kind;
